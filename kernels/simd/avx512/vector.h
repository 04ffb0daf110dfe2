/* AVX-512 F, BW, DQ and VL: the primitives that C has no operator for. */
#ifndef QC_SIMD_AVX512_VECTOR_H
#define QC_SIMD_AVX512_VECTOR_H

#define VECTOR_BYTES 64
#define VECTOR_REGISTERS 32
#define MASKED_LOADS
#define HIF8_DECODER_TABLES
#include "simd/x86/bytes.h"

TEMPLATE vfloat multiply_add(vfloat a, vfloat b, vfloat c) {
    return _mm512_fmadd_ps(a, b, c);
}

TEMPLATE vint min_int(vint a, vint b) {
    return (vint)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

TEMPLATE vint max_int(vint a, vint b) {
    return (vint)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

TEMPLATE vint max_halves(vint a, vint b) {
    return (vint)_mm512_max_epi16((__m512i)a, (__m512i)b);
}

TEMPLATE vint min_halves(vint a, vint b) {
    return (vint)_mm512_min_epi16((__m512i)a, (__m512i)b);
}

TEMPLATE bool any_negative(vint a) {
    return _mm512_movepi32_mask((__m512i)a);
}

TEMPLATE vint load_widened_bytes(const uint8_t *in) {
    return (vint)_mm512_cvtepu8_epi32(load_128(in));
}

TEMPLATE vfloat load_int8(const uint8_t *in) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(load_128(in)));
}

TEMPLATE vint load_first_lanes(const uint8_t *in, size_t count, size_t bytes) {
    const __mmask16 first = (__mmask16)_bzhi_u32(UINT32_MAX, (unsigned)count);
    return (vint)(bytes == 1 ? _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(first, in))
                             : _mm512_maskz_loadu_epi32(first, in));
}

TEMPLATE void deinterleave(vint *a, vint *b, int level) {
    const __m512 x = (__m512)*a, y = (__m512)*b;
    *a = (vint)(level < 2 ? _mm512_shuffle_ps(x, y, 0x88) : _mm512_shuffle_f32x4(x, y, 0x88));
    *b = (vint)(level < 2 ? _mm512_shuffle_ps(x, y, 0xDD) : _mm512_shuffle_f32x4(x, y, 0xDD));
}

TEMPLATE void regroup(vfloat *a, vfloat *b, int step, bool back) {
    const __m512 x = *a, y = *b;
    const vint zip = {0, 1, 2, 3, 16, 17, 18, 19, 4, 5, 6, 7, 20, 21, 22, 23};
    if (!back) {
        vint even = (vint)x, odd = (vint)y;
        deinterleave(&even, &odd, step);
        *a = (vfloat)even;
        *b = (vfloat)odd;
    } else {
        *a = step < 2 ? _mm512_unpacklo_ps(x, y) : _mm512_permutex2var_ps(x, (__m512i)zip, y);
        *b = step < 2 ? _mm512_unpackhi_ps(x, y) : _mm512_permutex2var_ps(x, (__m512i)(zip + 8), y);
    }
}

TEMPLATE void put_in_pairs(vfloat *a, vfloat *b) {
    const vint even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    const __m512 x = *a, y = *b;
    *a = _mm512_permutex2var_ps(x, (__m512i)even, y);
    *b = _mm512_permutex2var_ps(x, (__m512i)(even + 1), y);
}

TEMPLATE void store_vectors(uint8_t *out, const vint *vectors, size_t count, store_mode mode) {
    unrolled_for (size_t i = 0; i < count; i++, out += VECTOR_BYTES) {
        const __m512i vector = (__m512i)vectors[i];
        if (mode == CACHED) {
            _mm512_storeu_si512(out, vector);
        } else if (mode == STREAMED) {
            _mm512_stream_si512((__m512i *)out, vector);
        } else {
            store_256(out, _mm512_castsi512_si256(vector), mode);
            store_128(out + 32, _mm512_extracti32x4_epi32(vector, 2), mode);
            store_128(out + 48, _mm512_extracti32x4_epi32(vector, 3), mode);
        }
    }
}

#endif
