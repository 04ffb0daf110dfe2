/* Works out which elements each stored scale applies to, from the shapes of the scales and of the
 * codes x. Files do not record this, so if the shapes allow several readings, the user must choose
 * one with --scales-per. */
#ifndef HARNESS_DATA_READINGS_H
#define HARNESS_DATA_READINGS_H

#include "data/tiling.h"

/* Finds the one tiling that the shapes allow, or fails with a list of the candidates. `x` must not
 * be empty. `scales_per` and `group` are the values of those flags, or NULL and 0. */
bool choose_reading(const tensor_shape *x, const tensor_shape *scales, const char *scales_per,
                    uint32_t group, tiling *chosen, problem *why);

/* Returns whether the scales' shape is that of x without its last dimension, followed by `tail`
 * more dimensions. The leading dimensions may be folded into one. */
bool has_rows_of(const tensor_shape *x, const tensor_shape *scales, int tail);

#endif
