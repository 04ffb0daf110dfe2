/* The primitives that plain NEON and NEON with bf16 share. */
#ifndef QC_SIMD_NEON_COMMON_H
#define QC_SIMD_NEON_COMMON_H

#include "simd/neon/vector.h"

/* NEON never widens codes into a buffer before decoding them, as x86 does, because converting from
 * a register is just as fast. */
TEMPLATE bool is_unpacked(qc_type type) {
    (void)type;
    return false;
}

TEMPLATE void unpack(vint words[WORD_VECTORS], const uint8_t *in, qc_type type, code_maxima *seen) {
    (void)words, (void)in, (void)type, (void)seen;
}

TEMPLATE bool saw_nan(const code_maxima *seen) {
    (void)seen;
    return false;
}

/* Converts e4m3 codes to fp16 of 2^-8 times their value, and returns the high bytes. A high byte is
 * the code shifted right by 1, but with the sign still on top; adding the sign bit before the shift
 * achieves that. The bit is taken from code + 1, where it is flipped only for NaN. A NaN therefore
 * gets an exponent of all ones. */
TEMPLATE uint8x16_t e4m3_high_bytes(uint8x16_t codes) {
    return vhaddq_u8(codes, (codes + 1) & 0x80);
}

TEMPLATE void put_in_order(vfloat *first, vfloat *second, lane_order order) {
    if (order == IN_ORDER) return;
    const vfloat even = *first, odd = *second;
    *first = vzip1q_f32(even, odd);
    *second = vzip2q_f32(even, odd);
}

TEMPLATE vint pack_fp16(vfloat first, vfloat second, lane_order order) {
    put_in_order(&first, &second, order);
    return (vint)vcvt_high_f16_f32(vcvt_f16_f32(first), second);
}

TEMPLATE void pack_bytes(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS], int byte,
                         lane_order order) {
    (void)order;
    uint8x16_t words[4];
    unrolled_for (size_t i = 0; i < 4; i++) {
        const uint16x8_t a = (uint16x8_t)lanes[2 * i], b = (uint16x8_t)lanes[2 * i + 1];
        words[i] = (uint8x16_t)(byte < 2 ? vuzp1q_u16(a, b) : vuzp2q_u16(a, b));
    }
    unrolled_for (size_t i = 0; i < 2; i++) {
        const uint8x16_t a = words[2 * i], b = words[2 * i + 1];
        bytes[i] = byte % 2 ? vuzp2q_u8(a, b) : vuzp1q_u8(a, b);
    }
}

TEMPLATE void pack_int8(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS],
                        lane_order order) {
    pack_bytes(bytes, lanes, 0, order);
}

TEMPLATE voctets narrow(vwords first, vwords second, int shift, bool is_signed) {
    /* The intrinsics take only literal shifts, so each shift has its own call. Signed words are
     * only ever shifted by 5. */
    if (is_signed) return (voctets)vqshrn_high_n_s16(vqshrn_n_s16(first, 5), second, 5);
    if (shift == 4) return vqshrun_high_n_s16(vqshrun_n_s16(first, 4), second, 4);
    if (shift == 5) return vqshrun_high_n_s16(vqshrun_n_s16(first, 5), second, 5);
    return vqshrun_high_n_s16(vqshrun_n_s16(first, 8), second, 8);
}

TEMPLATE voctets narrow_signs(vwords first, vwords second) {
    return vuzp2q_u8((uint8x16_t)first, (uint8x16_t)second);
}

TEMPLATE voctets look_up_octets(const uint8_t table[16], voctets index) {
    return look_up(table, index);
}

TEMPLATE voctets octets_down_to_zero(voctets a, uint8_t b) {
    return subtract_down_to_zero(a, b);
}

TEMPLATE voctets max_octets(voctets a, voctets b) {
    return vmaxq_u8(a, b);
}

TEMPLATE bool any_within(voctets a, uint8_t first, uint8_t count) {
    const uint8x16_t within = vcltq_u8(a - first, vdupq_n_u8(count));
    return vgetq_lane_u64((uint64x2_t)vpmaxq_u8(within, within), 0);
}

TEMPLATE void store_narrowed(uint8_t *out, const voctets codes[BYTE_VECTORS], bool are_nibbles,
                             store_mode mode) {
    if (are_nibbles)
        store_nibbles(out, codes, mode);
    else
        store_codes(out, codes, mode);
}

#endif
