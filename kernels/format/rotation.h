/* The scalar Walsh-Hadamard transform, which the int8r format applies to each group before
 * quantizing it. docs/formats.md defines it. These functions expect the default floating-point
 * mode. */
#ifndef QC_FORMAT_ROTATION_H
#define QC_FORMAT_ROTATION_H

#include "format/format.h"

/* The inverse transform of a sum cannot overflow if no input's scale exceeds this magnitude. */
#define QC_LARGEST_UNSHRUNK 0x1p94f

/* Says whether element `index` of a group is negated before the transform. The signs follow the
 * Rudin-Shapiro sequence, which keeps a group of equal values from becoming one large
 * coefficient. */
static inline bool qc_flips_sign(size_t index) {
    return __builtin_parityl(index & index >> 1);
}

/* Replaces a group's values by their Walsh-Hadamard coefficients. No coefficient is larger in
 * magnitude than the largest value. */
void qc_rotate(float *values, size_t length);

/* Returns the factor by which to multiply a group's `count` scales, one from each input of a sum,
 * so that the inverse transform cannot overflow. The factor is 2^-32 if any scale's magnitude is
 * above QC_LARGEST_UNSHRUNK, and otherwise 1. */
float qc_shrinkage(const float *scales, int count);

/* Applies the inverse transform to `sums` in place. `sums` holds one group's coefficients, summed
 * over `count` inputs with each scale multiplied by qc_shrinkage(). `scales` has the inputs'
 * original scales. Results are not rounded to `out_type`, but a result that exceeds that type's
 * range by less than the quantization error is clamped to the range. */
void qc_turn_back(float *sums, size_t length, const float *scales, int count, qc_type out_type);

#endif
