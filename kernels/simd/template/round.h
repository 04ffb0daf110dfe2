/* Rounding to bf16 with the multiplier, for instruction sets whose integer way is longer. */
#ifndef QC_SIMD_TEMPLATE_ROUND_H
#define QC_SIMD_TEMPLATE_ROUND_H

#include "simd/primitives.h"

/* Rounds MODERATE floats to bf16, leaving the low 16 bits of each lane zero.
 *
 * The product x - 65536x has its last place where the bf16 has, so it rounds x there, and adding
 * 65536x back is exact. At a tie the last bit of 65536x is 0, so the tie goes to even. The product
 * loses a binade only where x is so near a power of two that a finer step rounds it there too;
 * Veltkamp's x + 65536x gains one instead, and is then wrong for some x. */
TEMPLATE vfloat round_to_bf16(vfloat x) {
    return multiply_add(x, splat(65536), x * -65535.0f);
}

#endif
