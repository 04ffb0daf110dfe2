/* The Walsh-Hadamard transform of int8r, one group at a time and written for clarity.
 * docs/formats.md defines it. These functions expect the default floating-point mode. */
#ifndef QC_FORMAT_ROTATION_H
#define QC_FORMAT_ROTATION_H

#include "format/format.h"

/* With scales up to this, the inverse transform of a sum cannot overflow. */
#define QC_LARGEST_UNSHRUNK 0x1p94f

/* Says whether element `index` of a group is negated before the transform. With these signs, the
 * Rudin-Shapiro sequence, equal values get coefficients of one magnitude, or zero. */
static inline bool qc_flips_sign(size_t index) {
    return __builtin_parityl(index & index >> 1);
}

/* Replaces a group's values by their coefficients, none of which exceeds the largest magnitude. */
void qc_rotate(float *values, size_t length);

/* Returns what to multiply the scales of a sum's inputs by, so that its inverse transform cannot
 * overflow: 2^-32 if any scale is above QC_LARGEST_UNSHRUNK, and otherwise 1. */
float qc_shrinkage(const float *scales, int count);

/* Replaces the coefficients of a sum by its values. The sum is of `count` groups, whose `scales`
 * were multiplied by qc_shrinkage(). The values are yet to be rounded to `out_type`. */
void qc_turn_back(float *sums, size_t length, const float *scales, int count, qc_type out_type);

#endif
