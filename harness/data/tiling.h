/* Which elements share a scale: a tensor is cut into tiles, and the scales go with the tiles in
 * row-major order. Rows of 192 in groups of 128 are tiles of (1, 128), every second one short. */
#ifndef HARNESS_DATA_TILING_H
#define HARNESS_DATA_TILING_H

#include "data/shape.h"

typedef struct tiling {
    tensor_shape whole; /* the tensor, which is not empty; one long row if tiles run across rows */
    tensor_shape tile;  /* as many dimensions, and none larger */
} tiling;

/* `tile` gives the last dimensions of a tile, and the others are 1. */
tiling tiling_of(const tensor_shape *x, tensor_shape tile);

/* Groups of consecutive elements, wherever the rows end. */
tiling flat_tiling(const tensor_shape *x, size_t group);

/* A tile for each index of one dimension. */
tiling tiling_along(const tensor_shape *x, int dimension);

/* How many tiles there are in each dimension. */
tensor_shape tile_counts(const tiling *t);

/* The tile of an element, both counted in row-major order. */
size_t tile_of(const tiling *t, size_t element);

/* Whether both give every element of a tensor the same scale. */
bool tilings_agree(const tiling *a, const tiling *b);

/* Whether cutting each row into such groups, of which the last may be short, gives the width of
 * the tiles. */
bool tiles_are_groups_of(const tiling *t, size_t group);

/* Whether the groups of the kernels, which run across rows, each lie within one tile. */
bool tiles_hold_groups_of(const tiling *t, size_t group);

#endif
