/* The Walsh-Hadamard transform of int8r, one group at a time and written for clarity.
 * docs/formats.md defines it. These functions expect the default floating-point mode. */
#ifndef QC_FORMAT_ROTATION_H
#define QC_FORMAT_ROTATION_H

#include "format/format.h"

/* With scales up to this, no sum of coefficients overflows as it is turned back. */
#define QC_LARGEST_UNSHRUNK 0x1p94f

/* Says whether an element's sign is flipped before the transform, by its place in the group. This
 * is the Rudin-Shapiro sequence, with which equal values get coefficients of one magnitude, or
 * zero. */
static inline bool qc_flips_sign(size_t index) {
    return __builtin_parityl(index & index >> 1);
}

/* Replaces a group's values by its coefficients, none of which is larger than their amax. */
void qc_rotate(float *values, size_t length);

/* Returns a factor for the scales of a sum's inputs, so that turning it back cannot overflow: 2^-32
 * if any scale is above QC_LARGEST_UNSHRUNK, and otherwise 1. */
float qc_shrinkage(const float *scales, int count);

/* Replaces the coefficients of a sum by its values. The sum is of `count` groups, whose `scales`
 * were multiplied by qc_shrinkage(). The values are yet to be rounded to `out_type`. */
void qc_turn_back(float *sums, size_t length, const float *scales, int count, qc_type out_type);

#endif
