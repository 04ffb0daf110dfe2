#include "collective/ops/op.h"

#include "platform/error.h"
#include "platform/sizes.h"

#define INFO(value, name, info) [value] = &(info),
const qc_op_info *const qc_ops[QC_OP_COUNT] = {QC_OPS(INFO)};

qc_status qc_check_sum(const char *name, const qc_call *call) {
    if (!qc_is_float(call->output_type))
        return qc_fail(QC_ERROR_ARGUMENT, "the output_type of %s must be fp32, fp16 or bf16", name);
    if (call->format.codes && qc_format_fault(call->format))
        return qc_fail(QC_ERROR_ARGUMENT, "%s", qc_format_fault(call->format));
    if (!qc_is_float(call->input_type) &&
        (!call->format.codes || call->input_type != call->format.codes))
        return qc_fail(QC_ERROR_ARGUMENT, "input_type must be fp32, fp16, bf16 or format.codes");
    return QC_OK;
}

qc_status qc_check_copy(const char *name, const qc_call *call) {
    if (qc_is_float(call->output_type) && call->input_type == call->output_type &&
        !call->format.codes)
        return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "%s takes one float type and no format", name);
}

qc_slicing qc_unsliced(int ranks) {
    (void)ranks;
    return (qc_slicing){1, 1};
}

int qc_first_slice(qc_route route) {
    (void)route;
    return 0;
}

double qc_peers_share(int ranks) {
    return (ranks - 1.0) / ranks;
}

static size_t slice_elements(qc_slicing slicing, size_t elements) {
    return slicing.input > 1 ? elements / (size_t)slicing.input : elements;
}

size_t qc_output_elements(const qc_op_info *op, size_t elements, int ranks) {
    const qc_slicing slicing = op->slicing(ranks);
    return slice_elements(slicing, elements) * (size_t)slicing.output;
}

qc_part qc_part_of(const qc_op_info *op, size_t elements, qc_route route) {
    const int slice = op->sums && route.from != route.to ? QC_NOWHERE : op->destination(route);
    if (slice == QC_NOWHERE) return (qc_part){0};
    const qc_slicing slicing = op->slicing(route.ranks);
    const size_t count = slice_elements(slicing, elements);
    return (qc_part){slicing.input > 1 ? count * (size_t)route.to : 0, count * (size_t)slice,
                     count};
}

qc_in_place qc_in_place_of(const qc_op_info *op, size_t elements, int ranks, int rank) {
    const qc_part own = qc_part_of(op, elements, (qc_route){ranks, rank, rank});
    const size_t first = qc_max(own.input_first, own.output_first);
    return (qc_in_place){first - own.input_first, first - own.output_first};
}
