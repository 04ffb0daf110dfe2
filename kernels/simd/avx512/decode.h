/* AVX-512: decodes a block (32 elements) of any type to fp32. */
#ifndef QC_SIMD_AVX512_DECODE_H
#define QC_SIMD_AVX512_DECODE_H

#include "simd/avx512/vector.h"
#include "simd/x86/unpack.h"

/* Tables that decode HiFloat8 to bf16. The 256 codes form 32 rows of 8. A code's bf16 is rows[code
 * / 8] plus an entry of `patterns`, which holds 8 patterns of 8 entries. Bits 3 to 5 of the row's
 * entry choose the pattern, and code % 8 chooses the entry within it. */
static struct {
    _Alignas(64) uint16_t rows[32];
    uint16_t patterns[64];
} hif8_words;

TEMPLATE void prepare_hif8_decoder(void) {
    static const uint8_t patterns[16] = {0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 6};
    enum { NAN_ROW = 16, NAN_PATTERN = 7, SIGN_AND_EXPONENT = 0xFF80 };
    for (int code = 0; code < 256; code++) {
        const int row = code / 8, first = 8 * (row == NAN_ROW ? NAN_PATTERN : patterns[row % 16]);
        const uint16_t word = qc_bf16_bits(qc_decode(QC_HIF8, (uint8_t)code));
        if (code % 8 == 0) hif8_words.rows[row] = (uint16_t)((word & SIGN_AND_EXPONENT) | first);
        hif8_words.patterns[first + code % 8] = (uint16_t)(word - hif8_words.rows[row]);
    }
}

TEMPLATE lane_order decoded_order(qc_type type, qc_type out_type) {
    (void)out_type;
    return type == QC_FP32 || type == QC_FP16 || type == QC_INT8 ? IN_ORDER : PAIRED;
}

TEMPLATE int decoded_exponent(qc_type type) {
    return type == QC_E4M3 ? 8 : 0;
}

TEMPLATE void widen_bf16(vfloat *values, __m512i words) {
    values[0] = (vfloat)((vbits)words << 16);
    values[1] = (vfloat)((vbits)words & 0xFFFF0000);
}

/* Loads a vector exactly once. GCC would otherwise reload it for each use, which is slower while
 * the cache line is still arriving from L2. */
TEMPLATE __m512i load_once(const uint8_t *in) {
    __m512i vector = (__m512i)load_vector(in);
    __asm__("" : "+v"(vector));
    return vector;
}

TEMPLATE void decode_int8(vfloat *values, const uint8_t *in, lane_order order) {
    if (order == PAIRED) {
        const __m512i words = _mm512_cvtepi8_epi16(load_256(in));
        values[0] = _mm512_cvtepi32_ps(_mm512_madd_epi16(words, _mm512_set1_epi32(1)));
        values[1] = _mm512_cvtepi32_ps(_mm512_srai_epi32(words, 16));
    } else {
        values[0] = load_int8(in);
        values[1] = load_int8(in + LANES);
    }
}

/* Converts e4m3 codes to fp16 of 2^-8 times their value. A sign-extended code shifted left by 7 is
 * already that fp16, except that bit 14 holds a copy of the sign. Adding 1 to the code flips bit 14
 * only for NaN. So XOR with that sum's bit 14 clears the bit for numbers, and sets it for NaN. */
TEMPLATE __m512i e4m3_to_fp16(__m512i codes) {
    const int64_t even = 0x0080008000800080, odd = (int64_t)0x8000800080008000;
    const __m512i shifted =
        _mm512_maddubs_epi16(_mm512_setr_epi64(even, even, even, even, odd, odd, odd, odd), codes);
    const __m512i next = _mm512_add_epi16(shifted, _mm512_set1_epi16(0x80));
    return _mm512_ternarylogic_epi32(shifted, next, _mm512_set1_epi16(0x4000),
                                     0xF0 ^ (0xCC & 0xAA));
}

TEMPLATE __m512i e5m2_to_fp16(__m512i codes) {
    const vwords code = {0, 2, 4, 6, 8, 10, 12, 14, 0, 2, 4, 6, 8, 10, 12, 14,
                         1, 3, 5, 7, 9, 11, 13, 15, 1, 3, 5, 7, 9, 11, 13, 15};
    return _mm512_shuffle_epi8(codes, (__m512i)(code << 8 | 0x80));
}

/* Widens a block of e4m3 or e5m2 to fp16. AVX2 saves time by only recording NaNs in `seen`, for a
 * second pass. With AVX-512 it costs no more to decode them at once, so `seen` is unused. */
TEMPLATE void unpack(vint words[WORD_VECTORS], const uint8_t *in, qc_type type, code_maxima *seen) {
    (void)seen;
    const __m512i codes = _mm512_broadcast_i64x4(load_256(in));
    words[0] = (vint)(type == QC_E4M3 ? e4m3_to_fp16(codes) : e5m2_to_fp16(codes));
}

TEMPLATE void decode_hif8(vfloat *values, const uint8_t *in) {
    const __m512i *patterns = (const __m512i *)hif8_words.patterns;
    const __m512i codes = _mm512_cvtepu8_epi16(load_256(in));
    const __m512i rows =
        _mm512_permutexvar_epi16(_mm512_srli_epi16(codes, 3), _mm512_load_si512(hif8_words.rows));
    const __m512i entries =
        _mm512_ternarylogic_epi32(codes, rows, _mm512_set1_epi16(7), (0xF0 & 0xAA) | 0xCC);
    widen_bf16(values, _mm512_add_epi16(
                           rows, _mm512_permutex2var_epi16(patterns[0], entries, patterns[1])));
}

TEMPLATE void decode_e2m1(vfloat *values, const uint8_t *in) {
    const vfloat table = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6, -0.f, -0.5f, -1, -1.5f, -2, -3, -4, -6};
    const vint pairs = load_widened_bytes(in);
    values[0] = _mm512_permutexvar_ps((__m512i)pairs, table);
    values[1] = _mm512_permutexvar_ps((__m512i)(pairs >> 4), table);
}

TEMPLATE void decode_floats(vfloat *values, const uint8_t *in, qc_type type) {
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++, in += block_bytes(type) / BLOCK_VECTORS) {
        if (type == QC_FP32) values[i] = (vfloat)load_vector(in);
        if (type == QC_FP16) values[i] = _mm512_cvtph_ps(load_256(in));
    }
}

TEMPLATE void decode(vfloat values[BLOCK_VECTORS], const uint8_t *in, qc_type type,
                     lane_order order) {
    switch (type) {
    case QC_FP32: decode_floats(values, in, QC_FP32); break;
    case QC_FP16:
    case QC_E4M3: /* e4m3 and e5m2 were unpacked to fp16 */
    case QC_E5M2: decode_floats(values, in, QC_FP16); break;
    case QC_BF16: widen_bf16(values, load_once(in)); break;
    case QC_INT8: decode_int8(values, in, order); break;
    case QC_HIF8: decode_hif8(values, in); break;
    case QC_E2M1: decode_e2m1(values, in); break;
    case QC_INT8R: /* int8r is read with load_int8() instead */
    default: __builtin_unreachable();
    }
}

#endif
