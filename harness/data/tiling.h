/* Describes which elements share a scale. A tensor is cut into tiles, and the scales belong to the
 * tiles in row-major order. For example, with tiles of (1, 128), a row of 192 elements has one full
 * tile and one short tile of 64. */
#ifndef HARNESS_DATA_TILING_H
#define HARNESS_DATA_TILING_H

#include "data/shape.h"

typedef struct tiling {
    /* The tensor's shape, which is never empty. It is flattened to one row if tiles span row
     * ends. */
    tensor_shape whole;
    tensor_shape tile; /* has as many dimensions as `whole`, and is no larger in any */
} tiling;

/* Cuts the shape `x` into tiles. If `tile` has fewer dimensions, its missing leading ones are 1. */
tiling tiling_of(const tensor_shape *x, tensor_shape tile);

/* Tiles x into groups of consecutive elements, which may run across rows. */
tiling flat_tiling(const tensor_shape *x, size_t group);

/* Makes one tile for each index along `dimension`. For a matrix, 0 gives one tile per row. */
tiling tiling_along(const tensor_shape *x, int dimension);

/* Returns how many tiles there are along each dimension. */
tensor_shape tile_counts(const tiling *t);

/* Returns the index of an element's tile. Both are counted in row-major order. */
size_t tile_of(const tiling *t, size_t element);

/* Returns whether two tilings give every element of a tensor the same scale. */
bool tilings_agree(const tiling *a, const tiling *b);

/* Returns whether the tiles are `group` elements wide, or are whole rows shorter than that. */
bool tiles_are_groups_of(const tiling *t, size_t group);

/* Returns whether each group of `group` consecutive elements lies within one tile. Groups are
 * counted from the tensor's start, as in the kernels, so a group may span the end of a row. */
bool tiles_hold_groups_of(const tiling *t, size_t group);

/* ---- Finding the tiling of a file's scales ---- */

/* Finds which elements of x share each scale. If the shapes allow several tilings, fails with a
 * message that lists them. `x` must not be empty. `scales_per` is --scales-per or NULL, and `group`
 * is --group or 0. */
bool choose_reading(const tensor_shape *x, const tensor_shape *scales, const char *scales_per,
                    uint32_t group, tiling *chosen, problem *why);

/* Returns whether the scales' shape is the rows of x, followed by `tail` more dimensions. For an x
 * of (2, 3, 64) and a `tail` of 1, both (2, 3, k) and (6, k) qualify. */
bool has_rows_of(const tensor_shape *x, const tensor_shape *scales, int tail);

#endif
