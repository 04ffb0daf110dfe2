/* The safetensors format: the length of a JSON header, the header, and the tensors' bytes. */
#ifndef HARNESS_DATA_SAFETENSORS_H
#define HARNESS_DATA_SAFETENSORS_H

#include "data/tensor_file.h"

/* Parses the file's tensors into an empty `file`. */
bool safetensors_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why);

bool safetensors_write(const char *path, const stored_tensor *tensors, size_t count, problem *why);

#endif
