/* AVX2 with FMA and F16C: the primitives that C has no operator for. */
#ifndef QC_SIMD_AVX2_VECTOR_H
#define QC_SIMD_AVX2_VECTOR_H

#define VECTOR_BYTES 32
#define VECTOR_REGISTERS 16
#define BYTE_PRODUCTS
/* An index bit that look_up() ignores. vpshufb reads only the low four bits of an index below
 * 128. */
#define LOOK_UP_SPARE_BIT 0x40
#include "simd/x86/bytes.h"

TEMPLATE vfloat multiply_add(vfloat a, vfloat b, vfloat c) {
    return _mm256_fmadd_ps(a, b, c);
}

TEMPLATE vint min_int(vint a, vint b) {
    return (vint)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

TEMPLATE vint max_int(vint a, vint b) {
    return (vint)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

TEMPLATE vint max_halves(vint a, vint b) {
    return (vint)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

TEMPLATE vint min_halves(vint a, vint b) {
    return (vint)_mm256_min_epi16((__m256i)a, (__m256i)b);
}

TEMPLATE bool any_negative(vint a) {
    return _mm256_movemask_ps((__m256)a);
}

TEMPLATE vbytes four_with_sign_of(vbytes a) {
    return (vbytes)_mm256_sign_epi8(_mm256_set1_epi8(4), (__m256i)a);
}

TEMPLATE vint load_widened_bytes(const uint8_t *in) {
    return (vint)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i_u *)in));
}

TEMPLATE vfloat load_int8(const uint8_t *in) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i_u *)in)));
}

TEMPLATE void deinterleave(vint *a, vint *b, int level) {
    const __m256 x = (__m256)*a, y = (__m256)*b;
    *a = (vint)(level < 2 ? _mm256_shuffle_ps(x, y, 0x88) : _mm256_blend_ps(x, y, 0xF0));
    *b = (vint)(level < 2 ? _mm256_shuffle_ps(x, y, 0xDD) : _mm256_permute2f128_ps(x, y, 0x21));
}

TEMPLATE void regroup(vfloat *a, vfloat *b, int step, bool back) {
    const __m256 x = *a, y = *b;
    if (step < 2) {
        *a = back ? _mm256_unpacklo_ps(x, y) : _mm256_shuffle_ps(x, y, 0x88);
        *b = back ? _mm256_unpackhi_ps(x, y) : _mm256_shuffle_ps(x, y, 0xDD);
    } else {
        *a = _mm256_insertf128_ps(x, _mm256_castps256_ps128(y), 1);
        *b = _mm256_permute2f128_ps(x, y, 0x31);
    }
}

TEMPLATE void put_in_pairs(vfloat *a, vfloat *b) {
    regroup(a, b, 2, true);
    regroup(a, b, 0, false);
}

TEMPLATE void store_vectors(uint8_t *out, const vint *vectors, size_t count, store_mode mode) {
    unrolled_for (size_t i = 0; i < count; i++)
        store_256(out + i * VECTOR_BYTES, (__m256i)vectors[i], mode);
}

#endif
