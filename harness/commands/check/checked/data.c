#include "commands/check/checked/data.h"

#include <stdlib.h>
#include <string.h>

#include "collective/stage.h"
#include "data/per_host.h"
#include "platform/random.h"

enum {
    BLOCK = QC_MAX_GROUP,
    /* Inputs repeat with this period, so the slow scalar kernels compute only the start of a large
     * result. The number of blocks is prime, so that a misplaced chunk seldom lands on equal
     * values. */
    PERIOD = 13 * BLOCK,
    POOL_STARTS = 4096,
};

struct qc_data {
    int ranks;
    const int *host_of;
    float pool[POOL_STARTS + BLOCK]; /* each block of an input starts somewhere in here */
    struct {
        float values[BLOCK];
        float scales[BLOCK / QC_MIN_GROUP];
    } blocks[QC_MAX_RANKS];
    /* The numbers of the two calls whose results are cached. Two suffice, since a rank is at most
     * one call ahead of another unless the protocol is broken. */
    uint32_t result_calls[2];
    size_t result_bytes;
    alignas(float) uint8_t results[];
};

qc_data *qc_data_create(int ranks, const int *host_of, size_t largest_result_bytes, uint64_t seed) {
    const size_t result_bytes = qc_whole_lines(largest_result_bytes);
    qc_data *data = calloc(1, sizeof *data + 2 * result_bytes);
    if (!data) return NULL;
    data->result_bytes = result_bytes;
    data->ranks = ranks;
    data->host_of = host_of;
    /* The magnitudes drift along the pool, so that groups get different scales. */
    for (size_t i = 0; i < POOL_STARTS + BLOCK; i++)
        data->pool[i] = (float)(qc_random_unit(&seed) - 0.5) * (float)(1 << i / 300 % 8);
    return data;
}

size_t qc_result_bytes(const qc_step *step, int ranks) {
    const size_t copies = qc_ops[step->op]->sums ? 1 : (size_t)ranks;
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
    uint64_t key = ((uint64_t)number * QC_MAX_RANKS + (uint64_t)rank) << 32 ^ first % PERIOD;
    const float *values = data->pool + qc_random_below(&key, POOL_STARTS);
    const size_t elements = qc_min(BLOCK, call->elements - first);
    if (qc_is_float(call->input_type))
        kernels->cast[call->input_type]((void *)block.data, values, elements, 0);
    else
        kernels->quantize[held.encoding][QC_FP32]((void *)block.data, (void *)block.scales, values,
                                                  elements, held.group, held.mx_rule, 0);
}

/* Returns whether the block at `first` is a copy of the one a period earlier. A short last block
 * never is, since its last group may be short and so have another scale. */
static bool repeats(const qc_call *call, size_t first) {
    return first >= PERIOD && call->elements - first >= BLOCK;
}

static void repeat_block(const qc_coding *coding, qc_source tensor, size_t first) {
    const qc_source from = qc_source_from(coding, tensor, first - PERIOD);
    const qc_source to = qc_source_from(coding, tensor, first);
    const size_t scale_bytes = qc_scale_bytes(coding->encoding, coding->group, BLOCK);
    memcpy((void *)to.data, from.data, qc_data_bytes(coding->encoding, BLOCK));
    if (scale_bytes) memcpy((void *)to.scales, from.scales, scale_bytes);
}

void qc_data_fill(const qc_data *data, const qc_step *step, uint32_t call, int rank, void *input,
                  void *scales) {
    const qc_coding held = coding_of(step->call.input_type, step->call.format);
    const qc_source tensor = {input, scales};
    for (size_t first = 0; first < step->call.elements; first += BLOCK)
        if (repeats(&step->call, first))
            repeat_block(&held, tensor, first);
        else
            fill_block(data, &step->call, call, rank, first, qc_source_from(&held, tensor, first));
}

static void sum_block(qc_data *data, const qc_step *step, uint32_t number, size_t first,
                      uint8_t *result) {
    const qc_call *call = &step->call;
    const qc_kernels *scalar = qc_kernels_for(QC_ISA_SCALAR);
    const qc_coding sent =
        coding_of(call->format.codes ? call->format.codes : call->input_type, call->format);
    const bool quantizes =
        call->format.codes && qc_is_float(call->input_type) && call->sum == QC_SUM_EXACT;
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
    result += first * qc_float_bytes(call->output_type);
    if (call->sum == QC_SUM_EXACT) {
        scalar->reduce[sent.encoding][call->output_type](result, sources, data->ranks, elements,
                                                         sent.group, 0);
        return;
    }
    const qc_encoding output = (qc_encoding)call->output_type;
    const per_host_sum job = {
        .ranks = data->ranks,
        .host_of = data->host_of,
        .scatters = qc_scatters(qc_ops[step->op], data->ranks),
        .input = coding_of(call->input_type, call->format).encoding,
        .crossing = call->format.codes ? sent.encoding : output,
        .output = output,
        .group = sent.group,
        .mx_rule = sent.mx_rule,
    };
    sum_per_host(&job, sources, elements, result);
}

static void sum_inputs(qc_data *data, const qc_step *step, uint32_t number, uint8_t *result) {
    const qc_call *call = &step->call;
    const qc_coding sums = coding_of(call->output_type, call->format);
    for (size_t first = 0; first < call->elements; first += BLOCK)
        if (repeats(call, first))
            repeat_block(&sums, (qc_source){result, NULL}, first);
        else
            sum_block(data, step, number, first, result);
}

const uint8_t *qc_data_result(qc_data *data, const qc_step *step, uint32_t call) {
    uint8_t *result = data->results + call % 2 * data->result_bytes;
    if (data->result_calls[call % 2] == call) return result;
    data->result_calls[call % 2] = call;
    if (!qc_ops[step->op]->sums)
        for (int rank = 0; rank < data->ranks; rank++)
            qc_data_fill(data, step, call, rank, result + qc_result_bytes(step, rank), NULL);
    else
        sum_inputs(data, step, call, result);
    return result;
}
