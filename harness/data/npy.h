/* NumPy's .npy format, versions 1 to 3: a header that is a Python dictionary, and one array. */
#ifndef HARNESS_DATA_NPY_H
#define HARNESS_DATA_NPY_H

#include "data/tensor_file.h"

bool is_npy(const uint8_t *contents, size_t bytes);

/* Parses the array into an empty `file`, as a tensor named x. Its dtype must be one for floats. */
bool npy_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why);

#endif
