/* NEON with bf16: fp32 lanes to bf16. */
#ifndef QC_SIMD_NEON_BF16_PACK_H
#define QC_SIMD_NEON_BF16_PACK_H

#include "simd/neon/common.h"

TEMPLATE vint pack_bf16(vfloat first, vfloat second, lane_order order, float_range range) {
    (void)range;
    const bfloat16x8_t low = vcvtq_low_bf16_f32(first);
    if (order == IN_ORDER) return (vint)vreinterpretq_u16_bf16(vcvtq_high_bf16_f32(low, second));
    return (vint)vzip1q_u16(vreinterpretq_u16_bf16(low),
                            vreinterpretq_u16_bf16(vcvtq_low_bf16_f32(second)));
}

#endif
