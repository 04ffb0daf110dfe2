/* A tensor as a file holds it, and what its dtype means. */
#ifndef HARNESS_DATA_STORED_TENSOR_H
#define HARNESS_DATA_STORED_TENSOR_H

#include <string.h>

#include "data/shape.h"
#include "format/format.h"

typedef struct stored_tensor {
    const char *name;
    const char *dtype; /* as safetensors names it: "BF16", "F8_E4M3" */
    tensor_shape shape;
    const uint8_t *data; /* row-major and little-endian, at any alignment */
    size_t bytes;
} stored_tensor;

static inline bool has_dtype(const stored_tensor *t, const char *dtype) {
    return strcmp(t->dtype, dtype) == 0;
}

/* Returns the safetensors dtype that holds a type, such as "BF16". */
static inline const char *dtype_of(qc_type type) {
    return qc_types[type].safetensors_dtype;
}

/* Returns the first qc_type that is stored as the tensor's dtype, or QC_TYPE_NONE. Returns QC_FP32
 * for F64, which qcoll converts to fp32 on reading. */
qc_type stored_type(const stored_tensor *t);

/* Returns the bits per element, or 0 for a dtype that qcoll does not know. */
size_t stored_bits(const stored_tensor *t);

/* Returns an element's value, or NaN if qcoll does not know the dtype. U8 is read as integers. */
double stored_value(const stored_tensor *t, size_t index);

#endif
