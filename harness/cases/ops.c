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

static void cast(const qc_kernels *kernels, const operands *o, tensor out, const qc_source *in,
                 size_t elements, unsigned hints) {
    kernels->cast[o->output](out.data, in->data, elements, hints);
}

static void quantize(const qc_kernels *kernels, const operands *o, tensor out, const qc_source *in,
                     size_t elements, unsigned hints) {
    kernels->quantize[o->output][o->input](out.data, out.scales, in->data, elements, o->group,
                                           o->mx_rule, hints);
}

#define COLLECTIVE(op) .is_collective = true, .collective = op

const op_info ops[OP_COUNT] = {
    [OP_COPY] = {"copy", READS_ANY_TYPE, GIVES_INPUT_TYPE, copy, .kernel_op = QC_KERNEL_COPY},
    [OP_REDUCE] = {"reduce", READS_ANY_TYPE, GIVES_FP32, reduce, .sums = true, QC_KERNEL_REDUCE},
    [OP_CAST] = {"cast", READS_FP32, GIVES_OUT_TYPE, cast, .kernel_op = QC_KERNEL_CAST},
    [OP_FUSED] = {"fused", READS_ANY_TYPE, GIVES_OUT_TYPE, reduce, .sums = true, QC_KERNEL_FUSED},
    [OP_QUANTIZE] = {"quantize", READS_FLOATS, GIVES_CODES, quantize,
                     .kernel_op = QC_KERNEL_QUANTIZE},
    [OP_ALL_REDUCE] = {"all-reduce", READS_ANY_TYPE, GIVES_OUT_TYPE, reduce, .sums = true,
                       COLLECTIVE(QC_ALL_REDUCE)},
    [OP_REDUCE_SCATTER] = {"reduce-scatter", READS_ANY_TYPE, GIVES_OUT_TYPE, reduce, .sums = true,
                           COLLECTIVE(QC_REDUCE_SCATTER), .scatters = true},
    [OP_ALL_GATHER] = {"all-gather", READS_FLOATS, GIVES_INPUT_TYPE, copy,
                       COLLECTIVE(QC_ALL_GATHER), .gathers = true},
    [OP_BARRIER] = {"barrier", READS_NOTHING, GIVES_INPUT_TYPE, copy, COLLECTIVE(QC_BARRIER)},
};
