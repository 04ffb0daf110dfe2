/* AVX2: packs fp32 lanes into narrower types, with the elements in index order (0, 1, 2, ...). */
#ifndef QC_SIMD_AVX2_PACK_H
#define QC_SIMD_AVX2_PACK_H

#include "simd/avx2/vector.h"

#include "simd/template/round.h"

TEMPLATE __m256i zip_low_halves(vint a, vint b) {
    return _mm256_blend_epi16((__m256i)a, _mm256_slli_epi32((__m256i)b, 16), 0xAA);
}

TEMPLATE __m256i zip_high_halves(vint a, vint b) {
    return _mm256_blend_epi16(_mm256_srli_epi32((__m256i)a, 16), (__m256i)b, 0xAA);
}

/* Rounds 16 floats to bf16 at once, by working on their upper and lower halves as 16-bit lanes. If
 * `range` is ANY_FLOAT, the rounding uses a saturating addition, so that rounding a NaN up cannot
 * carry into its sign bit. */
TEMPLATE __m256i zip_bf16(vfloat first, vfloat second, float_range range) {
    if (range == MODERATE)
        return _mm256_bsrli_epi128((__m256i)round_to_bf16(first), 2) |
               (__m256i)round_to_bf16(second);
    const __m256i kept = zip_high_halves((vint)first, (vint)second);
    const __m256i dropped = zip_low_halves((vint)first, (vint)second);
    const __m256i is_even = _mm256_andnot_si256(kept, _mm256_set1_epi16(1));
    const __m256i carry = _mm256_srli_epi16(_mm256_subs_epu16(dropped, is_even), 15);
    return range == ANY_FLOAT ? _mm256_max_epi16(kept, _mm256_adds_epu16(kept, carry))
                              : _mm256_add_epi16(kept, carry);
}

TEMPLATE vint pack_bf16(vfloat first, vfloat second, lane_order order, float_range range) {
    const __m256i rounded = zip_bf16(first, second, range);
    if (order == PAIRED) return (vint)rounded;
    static const uint8_t unzip[16] = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return (vint)_mm256_permute4x64_epi64(_mm256_shuffle_epi8(rounded, load_128_twice(unzip)),
                                          0xD8);
}

TEMPLATE void put_in_order(vfloat *first, vfloat *second, lane_order order) {
    if (order == IN_ORDER) return;
    const __m256 low = _mm256_unpacklo_ps(*first, *second);
    const __m256 high = _mm256_unpackhi_ps(*first, *second);
    *first = _mm256_insertf128_ps(low, _mm256_castps256_ps128(high), 1);
    *second = _mm256_permute2f128_ps(low, high, 0x31);
}

TEMPLATE vint pack_fp16(vfloat first, vfloat second, lane_order order) {
    const __m128i a = _mm256_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT);
    const __m128i b = _mm256_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT);
    if (order == IN_ORDER) return (vint)_mm256_set_m128i(b, a);
    return (vint)_mm256_set_m128i(_mm_unpackhi_epi16(a, b), _mm_unpacklo_epi16(a, b));
}

/* Puts 32 packed bytes in index order, since AVX2's pack instructions leave them shuffled. */
TEMPLATE vbytes order_packed_bytes(__m256i packed, lane_order order) {
    if (order == PAIRED) return (vbytes)_mm256_permute4x64_epi64(packed, 0xD8);
    static const uint8_t unzip[16] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
    return (vbytes)_mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(packed, load_128_twice(unzip)),
                                               _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

TEMPLATE void pack_bytes(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS], int byte,
                         lane_order order) {
    __m256i words[2];
    unrolled_for (size_t i = 0; i < 2; i++) {
        const vint a = lanes[2 * i], b = lanes[2 * i + 1];
        const __m256i zipped = byte < 2 ? zip_low_halves(a, b) : zip_high_halves(a, b);
        words[i] = byte % 2 ? _mm256_srli_epi16(zipped, 8)
                            : _mm256_and_si256(zipped, _mm256_set1_epi16(0xFF));
    }
    bytes[0] = order_packed_bytes(_mm256_packus_epi16(words[0], words[1]), order);
}

TEMPLATE void pack_int8(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS],
                        lane_order order) {
    const __m256i packed =
        _mm256_packs_epi16(zip_low_halves(lanes[0], lanes[1]), zip_low_halves(lanes[2], lanes[3]));
    bytes[0] = order_packed_bytes(packed, order);
}

TEMPLATE voctets narrow(vwords first, vwords second, int shift, bool is_signed) {
    const __m256i a = (__m256i)(first >> shift), b = (__m256i)(second >> shift);
    return (voctets)(is_signed ? _mm256_packs_epi16(a, b) : _mm256_packus_epi16(a, b));
}

TEMPLATE voctets narrow_signs(vwords first, vwords second) {
    return narrow(first, second, 0, true);
}

TEMPLATE voctets look_up_octets(const uint8_t table[16], voctets index) {
    return look_up(table, index);
}

TEMPLATE voctets octets_down_to_zero(voctets a, uint8_t b) {
    return subtract_down_to_zero(a, b);
}

TEMPLATE voctets max_octets(voctets a, voctets b) {
    return (voctets)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

TEMPLATE bool any_within(voctets a, uint8_t first, uint8_t count) {
    /* AVX2 compares only signed bytes, so offset the values until the wanted range ends at 127. */
    const vsigned_bytes moved = (vsigned_bytes)(a + (uint8_t)(128 - count - first));
    return _mm256_movemask_epi8(
        _mm256_cmpgt_epi8((__m256i)moved, _mm256_set1_epi8((char)(127 - count))));
}

TEMPLATE void store_narrowed(uint8_t *out, const voctets codes[BYTE_VECTORS], bool are_nibbles,
                             store_mode mode) {
    if (!are_nibbles) {
        store_256(out, _mm256_permute4x64_epi64((__m256i)codes[0], 0xD8), mode);
        return;
    }
    const __m256i pairs = _mm256_maddubs_epi16((__m256i)codes[0], _mm256_set1_epi16(0x1001));
    const __m256i ordered = _mm256_permutevar8x32_epi32(_mm256_packus_epi16(pairs, pairs),
                                                        _mm256_setr_epi32(0, 4, 1, 5, 0, 0, 0, 0));
    store_128(out, _mm256_castsi256_si128(ordered), mode);
}

#endif
