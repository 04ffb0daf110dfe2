/* A kernel of your own, for the qcoll program to verify, time and tune beside qcoll's.
 *
 * Define `qcoll_kernel`, build a shared object, and give its path to --impl. Nothing is linked:
 * this header needs only the types of qcoll.h. See docs/kernels.md and my_kernel.c. */
#ifndef QCOLL_KERNEL_H
#define QCOLL_KERNEL_H

#include "qcoll.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A later version may add ops, and fields at the end of qc_kernel and qc_kernel_call. A kernel is
 * only ever given the ops of the version that it was built with. */
#define QC_KERNEL_VERSION 1

typedef enum qc_kernel_op {
    QC_KERNEL_COPY = 1,     /* one input, with any scales, unchanged */
    QC_KERNEL_REDUCE = 2,   /* the sum of the inputs, as qcoll.h defines it, in fp32 */
    QC_KERNEL_CAST = 3,     /* one fp32 input, rounded to the output type */
    QC_KERNEL_FUSED = 4,    /* the sum of the inputs, rounded to the output type */
    QC_KERNEL_QUANTIZE = 5, /* one float input, to codes and scales */
} qc_kernel_op;

typedef struct qc_kernel_input {
    const void *data;   /* floats or codes */
    const void *scales; /* NULL for floats */
} qc_kernel_input;

/* Some consecutive elements of a tensor. They start a group, and their last group may be short.
 * Buffers do not overlap, and are aligned only to the size of their elements. */
typedef struct qc_kernel_call {
    qc_kernel_op op;
    qc_type input_type;
    qc_type output_type;
    qc_format format;      /* of any codes, with the group filled in; else all zero */
    qc_isa isa;            /* that qcoll's kernel uses in the same case; never QC_ISA_AUTO */
    int input_count;       /* 1 to QC_MAX_RANKS */
    size_t elements;       /* of each input, and of the output; at least 1 */
    const int64_t *params; /* a value for each of qc_kernel.params, in that order */

    const qc_kernel_input *inputs;
    void *output;
    void *output_scales; /* NULL for floats */
} qc_kernel_call;

/* Something that changes the kernel's speed, for --param to set and `qcoll tune` to search. */
typedef struct qc_kernel_param {
    const char *name;   /* a-z, 0-9, _ and - */
    const char *values; /* all that it takes, the default first: "4,1,2,8" or "0..1K+64" */
} qc_kernel_param;

typedef struct qc_kernel {
    int version; /* QC_KERNEL_VERSION */

    /* Whether run() can do this call, whose three buffer pointers are NULL. */
    bool (*accepts)(const qc_kernel_call *call);

    /* Several threads may be in it at once. It leaves the floating-point mode as it found it, and
     * fences any non-temporal stores. */
    void (*run)(const qc_kernel_call *call);

    const qc_kernel_param *params; /* ends with a NULL name; may be NULL */
} qc_kernel;

QC_API extern const qc_kernel qcoll_kernel;

#ifdef __cplusplus
}
#endif

#endif
