/* What the shape of a tensor of scales can mean. No file says it, so a shape that can mean two
 * things is refused until the user does. */
#ifndef HARNESS_DATA_READINGS_H
#define HARNESS_DATA_READINGS_H

#include "data/tiling.h"

/* `x` is not empty. `scales_per` and `group` are the values of those flags, or NULL and 0. */
bool choose_reading(const tensor_shape *x, const tensor_shape *scales, const char *scales_per,
                    uint32_t group, tiling *chosen, problem *why);

/* Whether the scales have x's rows, folded or not, and then `tail` more dimensions. */
bool has_rows_of(const tensor_shape *x, const tensor_shape *scales, int tail);

#endif
