/* The table of ops, which has a row for each kernel and each collective that a case can time. */
#ifndef HARNESS_CASES_OPS_H
#define HARNESS_CASES_OPS_H

#include <qcoll/kernel.h>

#include "collective/ops/op.h"

typedef enum case_op {
    OP_COPY,
    OP_REDUCE,
    OP_CAST,
    OP_FUSED,
    OP_QUANTIZE,
    OP_FIRST_COLLECTIVE, /* The collectives start here, in the order of qc_op. */
    OP_COUNT = OP_FIRST_COLLECTIVE + QC_OP_COUNT,
} case_op;

#define OP_OF(collective) ((case_op)(OP_FIRST_COLLECTIVE + (collective)))

typedef enum op_input { READS_ANY_TYPE, READS_FLOATS, READS_FP32, READS_NOTHING } op_input;
typedef enum op_output { GIVES_INPUT_TYPE, GIVES_OUT_TYPE, GIVES_FP32, GIVES_CODES } op_output;

struct operands;
struct tensor;

/* Computes one chunk of an output from `o->sources` inputs. */
typedef void apply_fn(const qc_kernels *kernels, const struct operands *o, struct tensor out,
                      const qc_source *in, size_t elements, unsigned hints);

typedef struct op_info {
    const char *name;
    op_input reads;
    op_output gives;
    /* Runs the op with the given kernels. With scalar kernels, this is the oracle. */
    apply_fn *apply;
    bool sums; /* The op's output is the sum of one input per rank. */
    qc_kernel_op kernel_op;

    bool is_collective;
    qc_op collective;
} op_info;

extern op_info ops[OP_COUNT];

static inline bool is_kernel_op(const op_info *op) {
    return !op->is_collective;
}

#endif
