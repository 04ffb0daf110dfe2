/* AVX-512 with BF16 and VBMI, for sums with mx (power-of-two) scales. Byte tables turn the codes of
 * two inputs into pairs of bf16. VDPBF16PS then multiplies both by their scales and adds them.
 *
 * VDPBF16PS adds the product of a lane's high half first, and rounds after each addition. So the
 * earlier input goes in the high half, and the sum stays in rank order. The instruction flushes
 * subnormals, but none arise: this code gets only scales from 2^-94 to 2^94, or groups of zeros. */
#ifndef QC_SIMD_AVX512_DOT_AVX512_DOT_H
#define QC_SIMD_AVX512_DOT_AVX512_DOT_H

#define OVERRIDES(in_type, out_type) qc_types[in_type].takes_mx
#define OVERRIDES_SCALE(scale_mode) ((scale_mode) == QC_SCALE_MX)
#define NATIVE_BF16
#define DOT_PRODUCTS
#include "simd/avx512/avx512.h"

/* The low and the high byte of each magnitude's bf16, for e4m3 and for e5m2. */
static _Alignas(64) uint8_t magnitudes[2][2][128];

TEMPLATE void prepare_dot_products(void) {
    for (int i = 0; i < 2; i++) {
        for (uint8_t code = 0; code < 128; code++) {
            const uint16_t word = qc_bf16_bits(qc_decode(i ? QC_E5M2 : QC_E4M3, code));
            magnitudes[i][0][code] = (uint8_t)word;
            magnitudes[i][1][code] = (uint8_t)(word >> 8);
        }
    }
}

TEMPLATE lane_order order_of_two_blocks(qc_type type) {
    return type == QC_E2M1 ? PAIRED : IN_ORDER;
}

TEMPLATE __m512i look_up_128(const uint8_t table[128], __m512i index) {
    return _mm512_permutex2var_epi8(_mm512_load_si512(table), index, _mm512_load_si512(table + 64));
}

/* Decodes 32 e2m1 codes of each input into pairs of bf16, with `first` in the high half of each
 * 32-bit lane. pairs[0] gets the even elements, and pairs[1] the odd ones. */
TEMPLATE void pair_nibbles(__m512i pairs[2], const uint8_t *first, const uint8_t *second) {
    const vwords values = {0,       0x3F00,  0x3F80,  0x3FC0,  0x4000,  0x4040,  0x4080,  0x40C0,
                           -0x8000, -0x4100, -0x4080, -0x4040, -0x4000, -0x3FC0, -0x3F80, -0x3F40};
    const __m512i table = _mm512_shuffle_i64x2((__m512i)values, (__m512i)values, 0x44);
    const vint bytes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const __m512i codes = _mm512_permutex2var_epi8(_mm512_castsi128_si512(load_128(second)),
                                                   (__m512i)(bytes | (bytes + 64) << 16),
                                                   _mm512_castsi128_si512(load_128(first)));
    pairs[0] = _mm512_permutexvar_epi16(codes, table);
    pairs[1] = _mm512_permutexvar_epi16(_mm512_srli_epi16(codes, 4), table);
}

/* Like pair_nibbles(), for e4m3 or e5m2, but pairs[0] gets elements 0 to 15, and pairs[1] the rest.
 * `element` reorders the codes in advance, because the final unpack works within 128-bit lanes. */
TEMPLATE void pair_bytes(__m512i pairs[2], const uint8_t *first, const uint8_t *second,
                         qc_type type) {
    const vwords element = {0, 1, 2,  3,  16, 17, 18, 19, 4,  5,  6,  7,  20, 21, 22, 23,
                            8, 9, 10, 11, 24, 25, 26, 27, 12, 13, 14, 15, 28, 29, 30, 31};
    const __m512i codes = _mm512_permutex2var_epi8(_mm512_castsi256_si512(load_256(second)),
                                                   (__m512i)(element | (element + 64) << 8),
                                                   _mm512_castsi256_si512(load_256(first)));
    const __m512i low = look_up_128(magnitudes[type == QC_E5M2][0], codes);
    const __m512i high =
        _mm512_ternarylogic_epi32(look_up_128(magnitudes[type == QC_E5M2][1], codes), codes,
                                  _mm512_set1_epi8(INT8_MIN), 0xF0 | (0xCC & 0xAA));
    pairs[0] = _mm512_unpacklo_epi8(low, high);
    pairs[1] = _mm512_unpackhi_epi8(low, high);
}

TEMPLATE void add_two_blocks(vfloat sums[BLOCK_VECTORS], const uint8_t *first,
                             const uint8_t *second, float scales, qc_type type) {
    __m512i pairs[2];
    if (type == QC_E2M1)
        pair_nibbles(pairs, first, second);
    else
        pair_bytes(pairs, first, second, type);
    unrolled_for (int i = 0; i < 2; i++)
        sums[i] = _mm512_dpbf16_ps(sums[i], (__m512bh)pairs[i], (__m512bh)_mm512_set1_ps(scales));
}

#endif
