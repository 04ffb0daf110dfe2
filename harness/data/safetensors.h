/* The safetensors format: the length of a JSON header, the header, and the tensors' bytes. */
#ifndef HARNESS_DATA_SAFETENSORS_H
#define HARNESS_DATA_SAFETENSORS_H

#include "base/json.h"
#include "data/shape.h"

enum { MAX_HEADER_BYTES = 8 << 20 };

typedef struct stored_tensor {
    const char *name;
    const char *dtype; /* "BF16", "F8_E4M3" */
    tensor_shape shape;
    const uint8_t *data; /* at any alignment */
    size_t bytes;
} stored_tensor;

typedef struct safetensors {
    stored_tensor *tensors;
    size_t count;
    json_object *header; /* owns the names */
    void *mapping;
    size_t mapping_bytes;
} safetensors;

/* Both check that the tensors account for every byte, once. Close the file even if they fail. */
bool safetensors_parse(safetensors *file, const uint8_t *contents, size_t bytes, problem *why);
bool safetensors_open(safetensors *file, const char *path, problem *why);
void safetensors_close(safetensors *file);

/* NULL if there is none. */
const stored_tensor *safetensors_find(const safetensors *file, const char *name);

bool safetensors_write(const char *path, const stored_tensor *tensors, size_t count, problem *why);

#endif
