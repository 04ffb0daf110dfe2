#include "checked/data.h"

#include <stdlib.h>

#include "collective/stage.h"
#include "platform/random.h"

enum { BLOCK = QC_MAX_GROUP, POOL_STARTS = 4096 };

struct qc_data {
    int ranks;
    float pool[POOL_STARTS + BLOCK]; /* each block of an input starts somewhere in here */
    /* A rank is at most one call ahead of another, unless the protocol is broken. */
    uint8_t *results[2];
    uint32_t result_calls[2];
    struct {
        float values[BLOCK];
        float scales[BLOCK / QC_MIN_GROUP];
    } blocks[QC_MAX_RANKS];
};

qc_data *qc_data_create(int ranks, size_t largest_result_bytes, uint64_t seed) {
    qc_data *data = calloc(1, sizeof *data);
    if (!data) return NULL;
    data->ranks = ranks;
    for (size_t i = 0; i < POOL_STARTS + BLOCK; i++)
        data->pool[i] = (float)(8 * qc_random_unit(&seed) - 4);
    for (int i = 0; i < 2; i++)
        data->results[i] = malloc(largest_result_bytes + 1);
    if (data->results[0] && data->results[1]) return data;
    qc_data_destroy(data);
    return NULL;
}

void qc_data_destroy(qc_data *data) {
    if (!data) return;
    free(data->results[0]);
    free(data->results[1]);
    free(data);
}

size_t qc_result_bytes(const qc_step *step, int ranks) {
    const size_t copies = step->op == QC_ALL_GATHER ? (size_t)ranks : 1;
    return copies * step->call.elements * qc_float_bytes(step->call.output_type);
}

static qc_coding coding_of(qc_type type, qc_format format) {
    if (qc_is_float(type)) return (qc_coding){(qc_encoding)type, QC_MIN_GROUP, QC_MX_CEIL};
    return (qc_coding){qc_format_encoding(format), qc_format_group(format), format.mx_rule};
}

static void fill_block(const qc_data *data, const qc_call *call, uint32_t number, int rank,
                       size_t first, qc_source block) {
    const qc_kernels *kernels = qc_kernels_for(QC_ISA_AUTO);
    const qc_coding held = coding_of(call->input_type, call->format);
    uint64_t key = ((uint64_t)number * QC_MAX_RANKS + (uint64_t)rank) << 32 ^ first / BLOCK;
    const float *values = data->pool + qc_random_below(&key, POOL_STARTS);
    const size_t elements = qc_min(BLOCK, call->elements - first);
    if (qc_is_float(call->input_type))
        kernels->cast[call->input_type]((void *)block.data, values, elements, 0);
    else
        kernels->quantize[held.encoding][QC_FP32]((void *)block.data, (void *)block.scales, values,
                                                  elements, held.group, held.mx_rule, 0);
}

void qc_data_fill(const qc_data *data, const qc_step *step, uint32_t call, int rank, void *input,
                  void *scales) {
    const qc_coding held = coding_of(step->call.input_type, step->call.format);
    for (size_t first = 0; first < step->call.elements; first += BLOCK)
        fill_block(data, &step->call, call, rank, first,
                   qc_source_from(&held, (qc_source){input, scales}, first));
}

static void sum_block(qc_data *data, const qc_call *call, uint32_t number, size_t first,
                      uint8_t *result) {
    const qc_kernels *scalar = qc_kernels_for(QC_ISA_SCALAR);
    const qc_coding sent =
        coding_of(call->format.codes ? call->format.codes : call->input_type, call->format);
    const bool quantizes = call->format.codes && qc_is_float(call->input_type);
    const size_t elements = qc_min(BLOCK, call->elements - first);
    qc_source sources[QC_MAX_RANKS];
    float floats[BLOCK];
    for (int rank = 0; rank < data->ranks; rank++) {
        float *values = data->blocks[rank].values, *scales = data->blocks[rank].scales;
        sources[rank] = (qc_source){values, scales};
        fill_block(data, call, number, rank, first,
                   (qc_source){quantizes ? floats : values, scales});
        if (quantizes)
            scalar->quantize[sent.encoding][call->input_type](values, scales, floats, elements,
                                                              sent.group, sent.mx_rule, 0);
    }
    scalar->reduce[sent.encoding][call->output_type](result +
                                                         first * qc_float_bytes(call->output_type),
                                                     sources, data->ranks, elements, sent.group, 0);
}

const uint8_t *qc_data_result(qc_data *data, const qc_step *step, uint32_t call) {
    uint8_t *result = data->results[call % 2];
    if (data->result_calls[call % 2] == call) return result;
    data->result_calls[call % 2] = call;
    if (step->op == QC_ALL_GATHER)
        for (int rank = 0; rank < data->ranks; rank++)
            qc_data_fill(data, step, call, rank, result + qc_result_bytes(step, rank), NULL);
    else
        for (size_t first = 0; first < step->call.elements; first += BLOCK)
            sum_block(data, &step->call, call, first, result);
    return result;
}
