/* The byte primitives that AVX2 and AVX-512 share. Both hold a block of 32 codes in one 256-bit
 * register. */
#ifndef QC_SIMD_X86_BYTES_H
#define QC_SIMD_X86_BYTES_H

#include <immintrin.h>

#define STREAM_ALIGNMENT 16
#include "simd/primitives.h"

TEMPLATE __m128i load_128(const void *in) {
    return _mm_loadu_si128((const __m128i_u *)in);
}

TEMPLATE __m256i load_256(const void *in) {
    return _mm256_loadu_si256((const __m256i_u *)in);
}

TEMPLATE __m256i load_128_twice(const void *in) {
    return _mm256_broadcastsi128_si256(load_128(in));
}

TEMPLATE void store_128(uint8_t *out, __m128i bytes, store_mode mode) {
    if (mode == CACHED) _mm_storeu_si128((__m128i_u *)out, bytes);
    if (mode != CACHED) _mm_stream_si128((__m128i *)out, bytes);
}

TEMPLATE void store_256(uint8_t *out, __m256i bytes, store_mode mode) {
    if (mode == CACHED) {
        _mm256_storeu_si256((__m256i_u *)out, bytes);
    } else if (mode == STREAMED) {
        _mm256_stream_si256((__m256i *)out, bytes);
    } else {
        store_128(out, _mm256_castsi256_si128(bytes), mode);
        store_128(out + 16, _mm256_extracti128_si256(bytes, 1), mode);
    }
}

TEMPLATE vbytes look_up(const uint8_t table[16], vbytes index) {
    return (vbytes)_mm256_shuffle_epi8(load_128_twice(table), (__m256i)index);
}

TEMPLATE vbytes subtract_down_to_zero(vbytes a, uint8_t b) {
    return (vbytes)_mm256_subs_epu8((__m256i)a, _mm256_set1_epi8((char)b));
}

TEMPLATE void store_codes(uint8_t *out, const vbytes codes[BYTE_VECTORS], store_mode mode) {
    store_256(out, (__m256i)codes[0], mode);
}

TEMPLATE void store_nibbles(uint8_t *out, const vbytes codes[BYTE_VECTORS], store_mode mode) {
    const __m256i pairs = _mm256_maddubs_epi16((__m256i)codes[0], _mm256_set1_epi16(0x1001));
    const __m128i low = _mm256_castsi256_si128(pairs), high = _mm256_extracti128_si256(pairs, 1);
    store_128(out, _mm_packus_epi16(low, high), mode);
}

#endif
