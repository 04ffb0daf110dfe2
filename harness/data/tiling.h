/* Describes which elements share a scale. A tensor is cut into tiles, and the scales belong to the
 * tiles in row-major order. For example, rows of 192 elements in groups of 128 are tiles of (1,
 * 128), of which every second is short. */
#ifndef HARNESS_DATA_TILING_H
#define HARNESS_DATA_TILING_H

#include "data/shape.h"

typedef struct tiling {
    tensor_shape whole; /* the tensor's shape, never empty; one long row if tiles run across rows */
    tensor_shape tile;  /* has as many dimensions as `whole`, and is no larger in any */
} tiling;

/* Tiles x. `tile` gives the last dimensions of a tile, and any earlier ones are 1. */
tiling tiling_of(const tensor_shape *x, tensor_shape tile);

/* Tiles x into groups of consecutive elements, which may run across rows. */
tiling flat_tiling(const tensor_shape *x, size_t group);

/* Makes one tile for each index of a dimension. */
tiling tiling_along(const tensor_shape *x, int dimension);

/* Returns how many tiles there are along each dimension. */
tensor_shape tile_counts(const tiling *t);

/* Returns the index of an element's tile. Both are counted in row-major order. */
size_t tile_of(const tiling *t, size_t element);

/* Returns whether two tilings give every element of a tensor the same scale. */
bool tilings_agree(const tiling *a, const tiling *b);

/* Returns whether the tiles are `group` elements wide, or are whole rows shorter than that. */
bool tiles_are_groups_of(const tiling *t, size_t group);

/* Returns whether each group of `group` consecutive elements lies within one tile. As in the
 * kernels, groups run across rows. */
bool tiles_hold_groups_of(const tiling *t, size_t group);

/* ---- Finding the tiling of a file's scales ---- */

/* Finds which elements of x share each scale, or fails with the candidates if the shapes leave it
 * open. `x` must not be empty. `scales_per` and `group` are those flags, or NULL and 0. */
bool choose_reading(const tensor_shape *x, const tensor_shape *scales, const char *scales_per,
                    uint32_t group, tiling *chosen, problem *why);

/* Returns whether the scales' shape is that of x without its last dimension, followed by `tail`
 * more dimensions. The leading dimensions may be folded into one. */
bool has_rows_of(const tensor_shape *x, const tensor_shape *scales, int tail);

#endif
