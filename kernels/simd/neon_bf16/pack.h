/* NEON with bf16: fp32 lanes to bf16. */
#ifndef QC_SIMD_NEON_BF16_PACK_H
#define QC_SIMD_NEON_BF16_PACK_H

#include "simd/neon/common.h"

/* Converts into the low half of the result. It is assembly because Clang 14 crashes on a ZIP of
 * what the intrinsic gives. */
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
