/* A tensor's dimensions, outermost first. */
#ifndef HARNESS_DATA_SHAPE_H
#define HARNESS_DATA_SHAPE_H

#include "base/base.h"

enum { MAX_DIMENSIONS = 16 };

typedef struct tensor_shape {
    int dimensions;
    size_t sizes[MAX_DIMENSIONS];
} tensor_shape;

/* These functions treat the shape as a matrix: the last dimension gives the columns, and the
 * product of the others gives the rows. A scalar is 1 x 1. */
size_t shape_columns(const tensor_shape *shape);
size_t shape_rows(const tensor_shape *shape);

size_t shape_elements(const tensor_shape *shape);
bool shape_equals(const tensor_shape *a, const tensor_shape *b);

/* Fails above 2^48 elements. That is far above any real tensor, and low enough that sizes in bits
 * and sums over ranks cannot overflow. */
bool shape_is_in_range(const tensor_shape *shape, problem *why);

typedef struct shape_text {
    char text[MAX_DIMENSIONS * 22 + 3];
} shape_text;

/* Formats a shape as "(96, 4096)". */
shape_text show_shape(const tensor_shape *shape);

#endif
