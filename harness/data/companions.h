/* The other tensors of a file. A value is its code times its scale and nothing more, so one that
 * would change the values, such as zero points, makes the file unreadable. */
#ifndef HARNESS_DATA_COMPANIONS_H
#define HARNESS_DATA_COMPANIONS_H

#include "data/tensor_file.h"

/* The tensors of a file that make up an input. `scales` may be NULL. */
typedef struct tensor_pair {
    const stored_tensor *x, *scales;
} tensor_pair;

/* Whether x means the same without the file's other tensors. `scale_columns` is how many
 * consecutive elements of a row share a scale. */
bool stands_alone(const tensor_file *file, tensor_pair pair, size_t scale_columns, problem *why);

#endif
