/* A file of named tensors: safetensors or .npy, told apart by their first bytes. */
#ifndef HARNESS_DATA_TENSOR_FILE_H
#define HARNESS_DATA_TENSOR_FILE_H

#include "base/json.h"
#include "data/stored_tensor.h"

enum { MAX_HEADER_BYTES = 8 << 20 };

typedef struct tensor_file {
    stored_tensor *tensors;
    size_t count;
    json_object *header; /* the safetensors header, which owns the tensors' names */
    void *mapping;
    size_t mapping_bytes;
    void **buffers;
    size_t buffer_count;
} tensor_file;

/* tensor_file_parse() reads from memory, and tensor_file_open() from a path. Both check that each
 * data byte belongs to exactly one tensor. Call tensor_file_close() even if they fail. */
bool tensor_file_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why);
bool tensor_file_open(tensor_file *file, const char *path, problem *why);
void tensor_file_close(tensor_file *file);

/* Returns the tensor of that name, or NULL. */
const stored_tensor *tensor_file_find(const tensor_file *file, const char *name);

/* Allocates a buffer that is freed when the file is closed. Returns NULL if out of memory. */
uint8_t *tensor_file_buffer(tensor_file *file, size_t bytes, problem *why);

/* Converts the tensor to F32 if it is F64. Fails if a finite value would overflow. */
bool tensor_file_narrow(tensor_file *file, stored_tensor *t, problem *why);

/* Fails if the header length that a file claims exceeds `bytes_left` or MAX_HEADER_BYTES. */
bool header_fits(size_t header_bytes, size_t bytes_left, problem *why);

/* ---- The two formats ---- */

bool is_npy(const uint8_t *contents, size_t bytes);

/* Parses a .npy array of floats into an empty `file`, as a tensor named x. */
bool npy_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why);

/* Parses a safetensors file's tensors into an empty `file`. */
bool safetensors_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why);

bool safetensors_write(const char *path, const stored_tensor *tensors, size_t count, problem *why);

#endif
