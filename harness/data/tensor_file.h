/* A file of named tensors: safetensors or .npy, told apart by their first bytes. */
#ifndef HARNESS_DATA_TENSOR_FILE_H
#define HARNESS_DATA_TENSOR_FILE_H

#include "base/json.h"
#include "data/stored_tensor.h"

enum { MAX_HEADER_BYTES = 8 << 20 };

typedef struct tensor_file {
    stored_tensor *tensors;
    size_t count;
    json_object *header; /* owns the names */
    void *mapping;
    size_t mapping_bytes;
    void **buffers;
    size_t buffer_count;
} tensor_file;

/* Both check that the tensors account for every byte, once. Close the file even if they fail. */
bool tensor_file_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why);
bool tensor_file_open(tensor_file *file, const char *path, problem *why);
void tensor_file_close(tensor_file *file);

/* NULL if there is none. */
const stored_tensor *tensor_file_find(const tensor_file *file, const char *name);

/* Room for a rearranged tensor, until the file is closed. NULL if there is no memory. */
uint8_t *tensor_file_buffer(tensor_file *file, size_t bytes, problem *why);

/* Makes an F64 tensor F32, and leaves any other as it is. Fails if a finite value would not stay
 * so. */
bool tensor_file_narrow(tensor_file *file, stored_tensor *t, problem *why);

/* For the readers: checks the length that a file gives for its header. */
bool header_fits(size_t header_bytes, size_t bytes_left, problem *why);

#endif
