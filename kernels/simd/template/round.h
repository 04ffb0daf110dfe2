/* Rounds to bf16 with two floating-point multiplies, for instruction sets on which integer rounding
 * takes more instructions. */
#ifndef QC_SIMD_TEMPLATE_ROUND_H
#define QC_SIMD_TEMPLATE_ROUND_H

#include "simd/primitives.h"

/* Rounds floats to bf16, leaving the low 16 bits of each lane zero. The floats must be MODERATE
 * (see block.h): not subnormal, and below 2^111.
 *
 * The product -65535x is x - 65536x. Its fp32 ulp (unit in the last place) equals x's bf16 ulp, so
 * computing the product rounds x to bf16. Adding 65536x back is exact. At a tie the last bit of
 * 65536x is 0, so the tie goes to even.
 *
 * If x is just above a power of two, the product's ulp is half as large, but x still rounds to that
 * power. The textbook method (Veltkamp splitting) uses 65537x, which can double the ulp instead,
 * and then rounds some x wrongly. */
TEMPLATE vfloat round_to_bf16(vfloat x) {
    return multiply_add(x, splat(65536), x * -65535.0f);
}

#endif
