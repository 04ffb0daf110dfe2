/* NEON: packs fp32 lanes into bf16. Plain NEON always decodes elements in index order, so no
 * reordering is needed. */
#ifndef QC_SIMD_NEON_PACK_H
#define QC_SIMD_NEON_PACK_H

#include "simd/neon/common.h"

#include "simd/template/round.h"

/* Rounds 8 floats to bf16 at once, by working on their upper and lower halves as 16-bit lanes. If
 * `range` is ANY_FLOAT, the rounding uses a saturating addition, so that rounding a NaN up cannot
 * carry into its sign bit. */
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

#endif
