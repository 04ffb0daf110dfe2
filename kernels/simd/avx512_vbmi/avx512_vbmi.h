/* AVX-512 with VBMI, which Ice Lake, Zen 4 and their successors have. Its lookups in tables of 64
 * and 128 bytes give a faster HiFloat8 encoder. */
#ifndef QC_SIMD_AVX512_VBMI_AVX512_VBMI_H
#define QC_SIMD_AVX512_VBMI_AVX512_VBMI_H

#define OVERRIDES(in_type, out_type) ((out_type) == QC_HIF8)
#define OWN_HIF8_ENCODER
#include "simd/avx512/avx512.h"

/* In this file, a "rank" is an index into the sorted list of HiFloat8's magnitudes, and zero has
 * rank 0. Binade b is the range from 2^(b - 24) up to twice that. All of binade 0 rounds to zero,
 * and all of binade 1 rounds up to the least nonzero magnitude. */
enum { LEAST_EXPONENT = -24, BINADES = 29, RANKS = 128 };

static struct {
    _Alignas(64) uint8_t half_steps[64]; /* twice the number of codes in each binade */
    uint8_t offsets[64];                 /* 2 * the binade's first rank - binade * half_steps */
    uint8_t codes[RANKS];
} hif8;

TEMPLATE void prepare_hif8_encoder(void) {
    hif8.offsets[1] = 2;
    for (int binade = 2, rank = 1; binade < BINADES; binade++) {
        const int first = rank;
        for (int eighths = 8; eighths < 16; eighths++) {
            const float value = (float)eighths * qc_power_of_two(LEAST_EXPONENT + binade - 3);
            const uint8_t code = qc_encode(QC_HIF8, value);
            if (qc_decode(QC_HIF8, code) == value) hif8.codes[rank++] = code;
        }
        hif8.half_steps[binade] = (uint8_t)(2 * (rank - first));
        hif8.offsets[binade] = (uint8_t)(2 * first - binade * hif8.half_steps[binade]);
    }
}

TEMPLATE __m512i look_up_64(const uint8_t table[64], __m512i index) {
    return _mm512_permutexvar_epi8(index, _mm512_load_si512(table));
}

/* Ties round away from zero, so only the top 16 bits of each float matter. Shifting out the sign
 * leaves the exponent in the high byte of those 16 bits. Table lookups turn that byte into the
 * rounded magnitude's rank, and then into its code. */
TEMPLATE void encode_hif8(vbytes codes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS],
                          lane_order order) {
    const __m512i words = zip_upper_halves((__m512i)lanes[0], (__m512i)lanes[1]);
    const __m512i magnitudes = _mm512_subs_epu16(_mm512_add_epi16(words, words),
                                                 _mm512_set1_epi16((127 + LEAST_EXPONENT) << 8));
    const __m512i half_steps = _mm512_mullo_epi16(
        magnitudes, look_up_64(hif8.half_steps, _mm512_srli_epi16(magnitudes, 8)));
    const __m512i ranks = _mm512_avg_epu8(half_steps, look_up_64(hif8.offsets, magnitudes));
    const __m512i positive = _mm512_permutex2var_epi8(_mm512_load_si512(hif8.codes), ranks,
                                                      _mm512_load_si512(hif8.codes + 64));
    /* Copy the sign only to nonzero codes, since HiFloat8 has no -0. Adding 127 sets the top bit of
     * exactly those codes. */
    const __m512i signs = _mm512_add_epi8(positive, _mm512_set1_epi8(127)) & words;
    const __m512i results = _mm512_ternarylogic_epi32(positive, signs, _mm512_set1_epi8(INT8_MIN),
                                                      0xF0 | (0xCC & 0xAA));

    const vbytes zipped = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                           16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    const vbytes word = order == PAIRED ? zipped : zipped % LANES * 2 + zipped / LANES;
    const __m512i high_bytes = _mm512_castsi256_si512((__m256i)(2 * word + 1));
    codes[0] = (vbytes)_mm512_castsi512_si256(_mm512_permutexvar_epi8(high_bytes, results));
}

#endif
