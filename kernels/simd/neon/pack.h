/* NEON: fp32 lanes, which are always in order here, to narrower types. */
#ifndef QC_SIMD_NEON_PACK_H
#define QC_SIMD_NEON_PACK_H

#include "simd/neon/vector.h"

#include "simd/template/round.h"

/* Rounds all 8 on their 16-bit halves. For ANY_FLOAT, a NaN's carry cannot reach its sign. */
TEMPLATE vint pack_bf16(vfloat first, vfloat second, lane_order order, float_range range) {
    (void)order;
    if (range == MODERATE)
        return (vint)vuzp2q_u16((uint16x8_t)round_to_bf16(first),
                                (uint16x8_t)round_to_bf16(second));
    const uint16x8_t kept = vuzp2q_u16((uint16x8_t)first, (uint16x8_t)second);
    const uint16x8_t dropped = vuzp1q_u16((uint16x8_t)first, (uint16x8_t)second);
    const uint16x8_t carry = vqsubq_u16(dropped, vbicq_u16(vdupq_n_u16(1), kept)) >> 15;
    return range == ANY_FLOAT ? max_halves((vint)kept, (vint)vqaddq_u16(kept, carry))
                              : (vint)(kept + carry);
}

TEMPLATE void put_in_order(vfloat *first, vfloat *second, lane_order order) {
    (void)first, (void)second, (void)order;
}

TEMPLATE vint pack_fp16(vfloat first, vfloat second, lane_order order) {
    (void)order;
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

#endif
