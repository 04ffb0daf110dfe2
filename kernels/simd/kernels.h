/* The kernels, as one table per instruction set.
 *
 * They take any length and alignment, scales included, and touch no byte outside their buffers.
 * Each sets the floating-point mode that it needs and restores the caller's. */
#ifndef QC_SIMD_KERNELS_H
#define QC_SIMD_KERNELS_H

#include "format/format.h"

/* Hints change the speed, never the bits. */
enum {
    QC_HINT_PREFETCH = 1, /* the lines are not in this core's cache */
    QC_HINT_STREAM = 2,   /* write past the cache; call qc_stream_fence() before others read */
};

/* How far ahead of itself a kernel prefetches. */
enum { QC_PREFETCH_BYTES = 1024 };

typedef struct qc_source {
    const void *data;
    const void *scales; /* unused for a float type */
} qc_source;

typedef void qc_copy_fn(void *out, const void *in, size_t bytes, unsigned hints);

/* Sums 1 to QC_MAX_RANKS inputs in order. `out` may be the data of an input of its own type. For a
 * float encoding `group` is any valid group. */
typedef void qc_reduce_fn(void *out, const qc_source *inputs, int input_count, size_t elements,
                          uint32_t group, unsigned hints);

typedef void qc_cast_fn(void *out, const float *in, size_t elements, unsigned hints);

typedef void qc_quantize_fn(void *codes, void *scales, const void *in, size_t elements,
                            uint32_t group, qc_mx_rule rule, unsigned hints);

typedef struct qc_kernels {
    qc_isa isa;
    const char *variant; /* see variants.h */
    qc_copy_fn *copy;
    qc_reduce_fn *reduce[QC_ENCODING_COUNT][QC_FLOAT_TYPES];     /* by input and output */
    qc_cast_fn *cast[QC_FLOAT_TYPES];                            /* by output */
    qc_quantize_fn *quantize[QC_ENCODING_COUNT][QC_FLOAT_TYPES]; /* by output and input */
} qc_kernels;

enum { QC_ISA_COUNT = QC_ISA_NEON + 1 };

/* Ends with NULL. */
extern const char *const qc_isa_names[];

/* NULL if this CPU or build lacks the instruction set. QC_ISA_AUTO gives the best that it has. */
const qc_kernels *qc_kernels_for(qc_isa isa);

/* Orders this thread's streaming stores before its later stores. */
void qc_stream_fence(void);

#endif
