#include "cases/ops.h"

#include "cases/operands.h"

static void copy(const qc_kernels *kernels, const operands *o, tensor out, const qc_source *in,
                 size_t elements, unsigned hints) {
    kernels->copy(out.data, in->data, qc_data_bytes(o->input, elements), hints);
    kernels->copy(out.scales, in->scales, qc_scale_bytes(o->input, o->group, elements), hints);
}

static void reduce(const qc_kernels *kernels, const operands *o, tensor out, const qc_source *in,
                   size_t elements, unsigned hints) {
    kernels->reduce[o->summed][o->output](out.data, in, o->sources, elements, o->group, hints);
}

static void reduce_ranks(const qc_kernels *kernels, const operands *o, tensor out,
                         const qc_source *in, size_t elements, unsigned hints) {
    double factors[QC_MAX_RANKS];
    for (int rank = 0; rank < o->sources; rank++)
        factors[rank] = factor_of(rank);
    qc_reduce(kernels, &(qc_coding){o->summed, .group = o->group}, out.data,
              qc_encodings[o->output].type, in, o->sources,
              (qc_formula){o->reduction, o->sources, factors}, elements, hints);
}

static void cast(const qc_kernels *kernels, const operands *o, tensor out, const qc_source *in,
                 size_t elements, unsigned hints) {
    kernels->cast[o->output](out.data, in->data, elements, hints);
}

static void quantize(const qc_kernels *kernels, const operands *o, tensor out, const qc_source *in,
                     size_t elements, unsigned hints) {
    kernels->quantize[o->output][o->input](out.data, out.scales, in->data, elements, o->group,
                                           o->mx_rule, hints);
}

#define COLLECTIVE(op, name, ...) [OP_OF(op)] = {name, .is_collective = true, .collective = (op)},

op_info ops[OP_COUNT] = {
    [OP_COPY] = {"copy", READS_ANY_TYPE, GIVES_INPUT_TYPE, copy, .kernel_op = QC_KERNEL_COPY},
    [OP_REDUCE] = {"reduce", READS_ANY_TYPE, GIVES_FP32, reduce, .sums = true, QC_KERNEL_REDUCE},
    [OP_CAST] = {"cast", READS_FP32, GIVES_OUT_TYPE, cast, .kernel_op = QC_KERNEL_CAST},
    [OP_FUSED] = {"fused", READS_ANY_TYPE, GIVES_OUT_TYPE, reduce, .sums = true, QC_KERNEL_FUSED},
    [OP_QUANTIZE] = {"quantize", READS_FLOATS, GIVES_CODES, quantize,
                     .kernel_op = QC_KERNEL_QUANTIZE},
    QC_OPS(COLLECTIVE)};

/* Fills in the rest of each collective's row in `ops`, from the library's table qc_ops. */
__attribute__((constructor)) static void complete_table(void) {
    for (qc_op op = 0; op < (qc_op)QC_OP_COUNT; op++) {
        op_info *row = &ops[OP_OF(op)];
        row->sums = qc_ops[op]->sums;
        row->reads = row->sums ? READS_ANY_TYPE : qc_has_data(op) ? READS_FLOATS : READS_NOTHING;
        row->gives = row->sums ? GIVES_OUT_TYPE : GIVES_INPUT_TYPE;
        row->apply = row->sums ? reduce_ranks : copy;
    }
}
