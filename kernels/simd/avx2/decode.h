/* AVX2: decodes a block (32 elements) of any type to fp32. */
#ifndef QC_SIMD_AVX2_DECODE_H
#define QC_SIMD_AVX2_DECODE_H

#include "simd/avx2/vector.h"
#include "simd/x86/unpack.h"

#include "simd/template/byte_tables.h"

TEMPLATE lane_order decoded_order(qc_type type, qc_type out_type) {
    (void)out_type;
    return type == QC_FP32 || type == QC_FP16 ? IN_ORDER : PAIRED;
}

TEMPLATE int decoded_exponent(qc_type type) {
    if (type == QC_INT8) return -24;
    if (type == QC_HIF8) return HIF8_SPLIT_EXPONENT;
    return type == QC_E4M3 ? 8 : 0;
}

TEMPLATE void widen_bf16(vfloat *values, __m256i words) {
    values[0] = (vfloat)((vbits)words << 16);
    values[1] = (vfloat)((vbits)words & 0xFFFF0000);
}

/* Each code is moved to the top byte of its lane, which avoids a sign extension. The result is 2^24
 * times too large, as decoded_exponent() reports. */
TEMPLATE void decode_int8(vfloat *values, const uint8_t *in) {
    const __m256i codes = load_128_twice(in);
    unrolled_for (int odd = 0; odd < 2; odd++) {
        const vint to_top = ((vint){0, 2, 4, 6, 8, 10, 12, 14} + odd) << 24 | 0x808080;
        values[odd] = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(codes, (__m256i)to_top));
    }
}

/* Converts e4m3 codes, already sign-extended and shifted left by 7, to fp16 of 2^-8 times their
 * value. The conversion just clears bit 14, which holds a copy of the sign, so NaN becomes the
 * number 480. If `exact`, bit 14 is set again for NaN. NaN is recognized because adding 1 to any
 * other code does not carry into bit 14. */
TEMPLATE vint e4m3_to_fp16(__m256i shifted, bool exact) {
    const __m256i halves = shifted & _mm256_set1_epi16((int16_t)0xBF80);
    if (!exact) return (vint)halves;
    const __m256i next = _mm256_add_epi16(halves, _mm256_set1_epi16(0x80));
    return (vint)(halves | (next & _mm256_set1_epi16(0x4000)));
}

TEMPLATE void unpack(vint words[WORD_VECTORS], const uint8_t *in, qc_type type, code_maxima *seen) {
    const __m256i codes = load_256(in);
    if (type == QC_E5M2) {
        words[0] = (vint)_mm256_slli_epi16(codes, 8);
        words[1] = (vint)(codes & _mm256_set1_epi16(-256));
        return;
    }
    words[0] = e4m3_to_fp16(_mm256_maddubs_epi16(_mm256_set1_epi16(0x80), codes), !seen);
    words[1] = e4m3_to_fp16(_mm256_srai_epi16(codes, 1), !seen);
    if (seen) note_codes(seen, codes);
}

TEMPLATE void decode_unpacked(vfloat *values, const uint8_t *words) {
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++)
        values[i] = _mm256_cvtph_ps(load_128(words + i % 2 * VECTOR_BYTES + i / 2 * 16));
}

/* AVX2's unpack instructions work within 128-bit halves. To compensate, decode_hif8() and
 * decode_e2m1() first put the block's four sets of 8 elements in the order 0, 2, 1, 3. */
TEMPLATE void decode_hif8(vfloat *values, const uint8_t *in) {
    vbytes low, high;
    split_hif8((vbytes)_mm256_permute4x64_epi64(load_256(in), 0xD8), &low, &high);
    widen_bf16(values, _mm256_slli_epi16(_mm256_unpacklo_epi8((__m256i)low, (__m256i)high), 4));
    widen_bf16(values + 2, _mm256_slli_epi16(_mm256_unpackhi_epi8((__m256i)low, (__m256i)high), 4));
}

TEMPLATE void decode_e2m1(vfloat *values, const uint8_t *in) {
    const __m256i spread = _mm256_setr_epi16(0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15);
    const __m256i pairs =
        _mm256_shuffle_epi8(load_128_twice(in), spread | _mm256_set1_epi16(INT16_MIN));
    const vbytes codes = (vbytes)(pairs | _mm256_slli_epi16(pairs, 4)) & 15;
    const __m256i low = (__m256i)look_up(e2m1_low_bytes, codes);
    const __m256i high = (__m256i)look_up(e2m1_high_bytes, codes);
    widen_bf16(values, _mm256_unpacklo_epi8(low, high));
    widen_bf16(values + 2, _mm256_unpackhi_epi8(low, high));
}

/* Adds a block of e2m1 codes from each of two inputs to 16-bit sums, with a weight for each input.
 * The inputs' bytes are interleaved, so that one multiply-add weights and sums both. `spread`
 * reorders the bytes in advance, because widen_sums() unpacks within 128-bit halves. */
TEMPLATE void add_weighted_blocks(vwords sums[WORD_VECTORS], const uint8_t *first,
                                  const uint8_t *second, const float *weights) {
    static const uint8_t lifted[16] = {12, 13, 14, 15, 16, 18, 20, 24, 12, 11, 10, 9, 8, 6, 4, 0};
    const vwords spread = {0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15};
    const __m256i pairs =
        _mm256_shuffle_epi8(load_128_twice(first), (__m256i)(spread | INT16_MIN)) |
        _mm256_shuffle_epi8(load_128_twice(second), (__m256i)(spread << 8 | 0x80));
    unrolled_for (int odd = 0; odd < 2; odd++) {
        const vbytes codes = (vbytes)(odd ? _mm256_srli_epi16(pairs, 4) : pairs) & 15;
        sums[odd] += (vwords)_mm256_maddubs_epi16((__m256i)look_up(lifted, codes),
                                                  (__m256i)_mm256_broadcast_ss(weights));
    }
}

TEMPLATE void widen_sums(vfloat values[BLOCK_VECTORS], const vwords sums[WORD_VECTORS],
                         const float *high_halves) {
    const __m256i high = (__m256i)_mm256_broadcast_ss(high_halves);
    unrolled_for (int odd = 0; odd < 2; odd++) {
        values[odd] = (vfloat)_mm256_unpacklo_epi16((__m256i)sums[odd], high);
        values[2 + odd] = (vfloat)_mm256_unpackhi_epi16((__m256i)sums[odd], high);
    }
}

TEMPLATE void decode_by_halves(vfloat *values, const uint8_t *in, qc_type type) {
    unrolled_for (int half = 0; half < 2; half++, values += 2, in += block_bytes(type) / 2) {
        if (type == QC_BF16) widen_bf16(values, load_256(in));
        if (type == QC_INT8) decode_int8(values, in);
        unrolled_for (size_t i = 0; i < 2; i++) {
            if (type == QC_FP32) values[i] = (vfloat)load_vector(in + 32 * i);
            if (type == QC_FP16) values[i] = _mm256_cvtph_ps(load_128(in + 16 * i));
        }
    }
}

TEMPLATE void decode(vfloat values[BLOCK_VECTORS], const uint8_t *in, qc_type type,
                     lane_order order) {
    (void)order;
    switch (type) {
    case QC_FP32:
    case QC_FP16:
    case QC_BF16:
    case QC_INT8: decode_by_halves(values, in, type); break;
    case QC_E4M3:
    case QC_E5M2: decode_unpacked(values, in); break;
    case QC_HIF8: decode_hif8(values, in); break;
    case QC_E2M1: decode_e2m1(values, in); break;
    case QC_INT8R: /* int8r is read with load_int8() instead */
    default: __builtin_unreachable();
    }
}

#endif
