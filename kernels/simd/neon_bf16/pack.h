/* NEON with bf16: packs fp32 lanes into bf16. */
#ifndef QC_SIMD_NEON_BF16_PACK_H
#define QC_SIMD_NEON_BF16_PACK_H

#include "simd/neon/common.h"

/* Rounds four floats to bf16, in the low half of the result. The function uses assembly because
 * Clang 14 crashes when the intrinsic's result is passed to a ZIP. */
TEMPLATE uint16x8_t narrow_to_bf16(vfloat lanes) {
    uint16x8_t words;
    __asm__("bfcvtn %0.4h, %1.4s" : "=w"(words) : "w"(lanes));
    return words;
}

TEMPLATE vint pack_bf16(vfloat first, vfloat second, lane_order order, float_range range) {
    (void)range;
    uint16x8_t words = narrow_to_bf16(first);
    if (order == PAIRED) return (vint)vzip1q_u16(words, narrow_to_bf16(second));
    __asm__("bfcvtn2 %0.8h, %1.4s" : "+w"(words) : "w"(second));
    return (vint)words;
}

#endif
