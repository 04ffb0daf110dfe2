/* The interface for a kernel of your own, which the qcoll program verifies, times and tunes beside
 * qcoll's kernels.
 *
 * Define `qcoll_kernel`, build a shared object, and give its path to --impl. Nothing is linked:
 * this header needs only the types of qcoll.h. See docs/kernels.md and my_kernel.c.
 *
 * One run of the program takes up to 16 kernels. Each kernel may have up to 8 parameters, and all
 * the kernels together up to 16. */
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
    QC_KERNEL_COPY = 1,     /* copies one input, with its scales if it has any */
    QC_KERNEL_REDUCE = 2,   /* sums the inputs into fp32, as qcoll.h defines a sum */
    QC_KERNEL_CAST = 3,     /* rounds one fp32 input to the output type */
    QC_KERNEL_FUSED = 4,    /* sums the inputs, and rounds the sum to the output type */
    QC_KERNEL_QUANTIZE = 5, /* turns one float input into codes and scales */
} qc_kernel_op;

typedef struct qc_kernel_input {
    const void *data;   /* floats or codes */
    const void *scales; /* NULL for floats */
} qc_kernel_input;

/* One call of a kernel, on consecutive elements of a tensor. The first element starts a group, and
 * the last group may be short. Buffers do not overlap, and are aligned only to the size of their
 * elements. */
typedef struct qc_kernel_call {
    qc_kernel_op op;
    qc_type input_type;
    qc_type output_type;
    qc_format format;      /* the codes' format, with group_elements set; all zero without codes */
    qc_isa isa;            /* the instruction set that qcoll's kernel uses; never QC_ISA_AUTO */
    int input_count;       /* 1 to QC_MAX_RANKS */
    size_t elements;       /* the length of each input and of the output; at least 1 */
    const int64_t *params; /* one value for each entry of qc_kernel.params, in that order */

    const qc_kernel_input *inputs;
    void *output;
    void *output_scales; /* NULL for floats */
} qc_kernel_call;

/* A setting that changes the kernel's speed. --param sets it, and `qcoll tune` searches it. */
typedef struct qc_kernel_param {
    const char *name; /* 1 to 47 characters from a-z, 0-9, _ and - */
    /* Lists up to 128 whole numbers, of which the first is the default: "4,1,2,8", or "0..1K+64"
     * for 0 to 1024 in steps of 64. run() is given no other values. */
    const char *values;
} qc_kernel_param;

typedef struct qc_kernel {
    int version; /* set this to QC_KERNEL_VERSION */

    /* Returns whether run() supports `call`. The buffers in `call` are NULL here. */
    bool (*accepts)(const qc_kernel_call *call);

    /* Computes the call's output. Several threads may run it at once, each on its own elements. It
     * must leave the floating-point mode as it found it, and fence any non-temporal stores. */
    void (*run)(const qc_kernel_call *call);

    const qc_kernel_param *params; /* an array that ends with a NULL name; NULL for none */
} qc_kernel;

QC_API extern const qc_kernel qcoll_kernel;

#ifdef __cplusplus
}
#endif

#endif
