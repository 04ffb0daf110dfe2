/* The Walsh-Hadamard transform of int8r, one group at a time and written for clarity.
 * docs/formats.md defines it. These functions expect the default floating-point mode. */
#ifndef QC_FORMAT_ROTATION_H
#define QC_FORMAT_ROTATION_H

#include "format/format.h"

/* With scales up to this, no sum of coefficients overflows as it is turned back. */
#define QC_LARGEST_UNSHRUNK 0x1p94f

/* Whether an element's sign is flipped, by its place in the group. This is the Rudin-Shapiro
 * sequence: in any piece, equal values get coefficients of one magnitude, or zero. */
static inline bool qc_flips_sign(size_t index) {
    return __builtin_parityl(index & index >> 1);
}

/* Replaces a group's values by its coefficients, none of which is larger than their amax. */
void qc_rotate(float *values, size_t length);

/* What the coefficients of a sum are multiplied by, through their scales, to leave room. */
float qc_shrinkage(const float *scales, int count);

/* Replaces the shrunk sum of `count` groups, which had these scales, by its values. They are yet to
 * be rounded to `out_type`. */
void qc_turn_back(float *sums, size_t length, const float *scales, int count, qc_type out_type);

#endif
