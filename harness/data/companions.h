/* Checks the other tensors in an input's file. qcoll reads a value as its code times its scale and
 * nothing more, so it refuses a file in which another tensor, such as zero points, would change the
 * values. */
#ifndef HARNESS_DATA_COMPANIONS_H
#define HARNESS_DATA_COMPANIONS_H

#include "data/tensor_file.h"

/* The tensors of a file that make up an input. `scales` may be NULL. */
typedef struct tensor_pair {
    const stored_tensor *x, *scales;
} tensor_pair;

/* Fails if another tensor of the file would change the values of x. `scale_columns` is how many
 * consecutive elements of a row share a scale. */
bool stands_alone(const tensor_file *file, tensor_pair pair, size_t scale_columns, problem *why);

#endif
