#include "commands/check/checked/data.h"

#include <stdlib.h>

#include "data/verify.h"

/* With so short a period, the slow scalar kernels compute only the start of a large result. */
enum { PERIOD = 13 * BLOCK_ELEMENTS };

struct qc_data {
    int ranks;
    const int *host_of;
    inputs values;
    /* The numbers of the two calls whose results are cached. Two suffice, since a rank is at most
     * one call ahead of another unless the protocol is broken. */
    uint32_t result_calls[2];
    size_t result_bytes;
    uint8_t results[];
};

qc_data *qc_data_create(int ranks, const int *host_of, size_t largest_result_bytes, uint64_t seed) {
    qc_data *data = calloc(1, sizeof *data + 2 * largest_result_bytes);
    if (!data) return NULL;
    *data = (qc_data){
        ranks, host_of, {seed, .pool_elements = PERIOD}, .result_bytes = largest_result_bytes};
    inputs_select(&data->values, VALUES_HEAVY_TAILED); /* so that groups get different scales */
    return data;
}

void qc_data_destroy(qc_data *data) {
    if (data) inputs_free(&data->values);
    free(data);
}

size_t qc_result_bytes(const qc_step *step, int ranks) {
    const size_t copies = qc_ops[step->op]->sums ? 1 : (size_t)ranks;
    return copies * step->call.elements * qc_float_bytes(step->call.output_type);
}

static operands operands_of_step(const qc_data *data, const qc_step *step) {
    const qc_call *call = &step->call;
    operands o = operands_of(&(bench_case){
        .op = OP_OF(step->op),
        .in = qc_is_float(call->input_type) ? call->input_type : QC_TYPE_NONE,
        .format = call->format,
        .out = call->output_type,
        .sum = call->sum,
        .elements = call->elements,
        .ranks = data->ranks,
    });
    o.host_of = data->host_of;
    return o;
}

static inputs inputs_of_call(const qc_data *data, uint32_t call) {
    inputs values = data->values;
    values.skew = 2 * (size_t)call + 1; /* an odd skew gives each rank another input */
    return values;
}

void qc_data_fill(const qc_data *data, const qc_step *step, uint32_t call, int rank, void *input,
                  void *scales) {
    const inputs values = inputs_of_call(data, call);
    const operands o = operands_of_step(data, step);
    inputs_fill(&values, &o, rank, (tensor){input, scales});
}

const uint8_t *qc_data_result(qc_data *data, const qc_step *step, uint32_t call) {
    uint8_t *result = data->results + call % 2 * data->result_bytes;
    if (data->result_calls[call % 2] == call) return result;
    data->result_calls[call % 2] = call;
    const inputs values = inputs_of_call(data, call);
    const operands o = operands_of_step(data, step);
    for (int rank = 0; rank < (o.op->sums ? 1 : data->ranks); rank++) {
        uint8_t *floats = result + qc_data_bytes(o.output, (size_t)rank * o.elements);
        fill_by_blocks(expected_block, o.output, &values, &o, rank, (tensor){floats, floats});
    }
    return result;
}
