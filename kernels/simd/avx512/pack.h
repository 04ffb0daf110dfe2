/* AVX-512: packs fp32 lanes into narrower types, with the elements in index order. */
#ifndef QC_SIMD_AVX512_PACK_H
#define QC_SIMD_AVX512_PACK_H

#include "simd/avx512/vector.h"

#include "simd/template/round.h"

TEMPLATE __m512i swap_halves(void) {
    return _mm512_set4_epi32(0x0D0C0F0E, 0x09080B0A, 0x05040706, 0x01000302);
}

TEMPLATE __m512i zip_upper_halves(__m512i even, __m512i odd) {
    return _mm512_mask_shuffle_epi8(odd, 0x3333333333333333, even, swap_halves());
}

/* Rounds 32 floats to bf16 at once, by working on their upper and lower halves as 16-bit lanes. If
 * `range` is ANY_FLOAT, the rounding uses a saturating addition, so that rounding a NaN up cannot
 * carry into its sign bit. */
TEMPLATE __m512i zip_bf16(vfloat first, vfloat second, float_range range) {
    if (range == MODERATE) first = round_to_bf16(first), second = round_to_bf16(second);
    const __m512i a = (__m512i)first, b = (__m512i)second, kept = zip_upper_halves(a, b);
    if (range == MODERATE) return kept;

    const __m512i dropped = _mm512_mask_shuffle_epi8(a, 0xCCCCCCCCCCCCCCCC, b, swap_halves());
    const __m512i one = _mm512_set1_epi16(1);
    const __mmask32 up =
        _mm512_cmpgt_epu16_mask(_mm512_ternarylogic_epi32(dropped, kept, one, 0xF0 | (0xCC & 0xAA)),
                                _mm512_set1_epi16(INT16_MIN));
    return range == ANY_FLOAT ? _mm512_mask_max_epi16(kept, up, kept, _mm512_adds_epu16(kept, one))
                              : _mm512_mask_add_epi16(kept, up, kept, one);
}

TEMPLATE vint pack_bf16(vfloat first, vfloat second, lane_order order, float_range range) {
#ifdef NATIVE_BF16
    if (range >= NO_SUBNORMAL) {
        const vwords zip = {0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
                            8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
        const __m512i halves = (__m512i)_mm512_cvtne2ps_pbh(second, first);
        return (vint)(order == PAIRED ? _mm512_permutexvar_epi16((__m512i)zip, halves) : halves);
    }
#endif
    const __m512i rounded = zip_bf16(first, second, range);
    if (order == PAIRED) return (vint)rounded;
    const vwords unzip = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30,
                          1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31};
    return (vint)_mm512_permutexvar_epi16((__m512i)unzip, rounded);
}

TEMPLATE void put_in_order(vfloat *first, vfloat *second, lane_order order) {
    if (order == IN_ORDER) return;
    const vint zip = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    const vfloat even = *first, odd = *second;
    *first = _mm512_permutex2var_ps(even, (__m512i)zip, odd);
    *second = _mm512_permutex2var_ps(even, (__m512i)(zip + 8), odd);
}

TEMPLATE vint pack_fp16(vfloat first, vfloat second, lane_order order) {
    put_in_order(&first, &second, order);
    const __m256i low = _mm512_cvtps_ph(first, _MM_FROUND_TO_NEAREST_INT);
    const __m256i high = _mm512_cvtps_ph(second, _MM_FROUND_TO_NEAREST_INT);
    return (vint)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

TEMPLATE void pack_bytes(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS], int byte,
                         lane_order order) {
    const int32_t offset = byte * 0x01010101;
    const __m512i pick =
        order == PAIRED ? _mm512_set1_epi64(0x0C0C080804040000) : _mm512_set1_epi32(0x0C080400);
    const __m512i shuffle = (__m512i)((vint)pick + offset);
    const __mmask64 from_second = order == PAIRED ? 0xAAAAAAAAAAAAAAAA : 0xF0F0F0F0F0F0F0F0;
    const __m512i merged = _mm512_mask_shuffle_epi8(_mm512_shuffle_epi8((__m512i)lanes[0], shuffle),
                                                    from_second, (__m512i)lanes[1], shuffle);
    const vint gather =
        order == PAIRED ? (vint){0, 1, 4, 5, 8, 9, 12, 13} : (vint){0, 4, 8, 12, 1, 5, 9, 13};
    bytes[0] = (vbytes)_mm512_castsi512_si256(_mm512_permutexvar_epi32((__m512i)gather, merged));
}

TEMPLATE void pack_int8(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS],
                        lane_order order) {
    pack_bytes(bytes, lanes, 0, order);
}

TEMPLATE voctets narrow(vwords first, vwords second, int shift, bool is_signed) {
    const __m512i a = (__m512i)(first >> shift), b = (__m512i)(second >> shift);
    return (voctets)(is_signed ? _mm512_packs_epi16(a, b) : _mm512_packus_epi16(a, b));
}

TEMPLATE voctets narrow_signs(vwords first, vwords second) {
    return narrow(first, second, 0, true);
}

TEMPLATE voctets look_up_octets(const uint8_t table[16], voctets index) {
    return (voctets)_mm512_shuffle_epi8(_mm512_broadcast_i32x4(load_128(table)), (__m512i)index);
}

TEMPLATE voctets octets_down_to_zero(voctets a, uint8_t b) {
    return (voctets)_mm512_subs_epu8((__m512i)a, _mm512_set1_epi8((char)b));
}

TEMPLATE voctets max_octets(voctets a, voctets b) {
    return (voctets)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

TEMPLATE bool any_within(voctets a, uint8_t first, uint8_t count) {
    return _mm512_cmplt_epu8_mask((__m512i)(a - first), _mm512_set1_epi8((char)count));
}

/* Stores the codes of two blocks of 32 elements. `out` may be aligned only to the size of one
 * block's codes, so each streaming store writes at most one block. */
TEMPLATE void store_narrowed(uint8_t *out, const voctets codes[BYTE_VECTORS], bool are_nibbles,
                             store_mode mode) {
    if (are_nibbles) {
        const __m512i pairs = _mm512_maddubs_epi16((__m512i)codes[0], _mm512_set1_epi16(0x1001));
        const __m512i ordered = _mm512_permutexvar_epi32((__m512i)(vint){0, 4, 8, 12, 1, 5, 9, 13},
                                                         _mm512_packus_epi16(pairs, pairs));
        store_256(out, _mm512_castsi512_si256(ordered), mode == CACHED ? CACHED : STREAMED_NARROW);
        return;
    }
    const __m512i ordered =
        _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), (__m512i)codes[0]);
    if (mode == CACHED) {
        _mm512_storeu_si512(out, ordered);
    } else {
        store_256(out, _mm512_castsi512_si256(ordered), mode);
        store_256(out + BLOCK, _mm512_extracti64x4_epi64(ordered, 1), mode);
    }
}

#endif
