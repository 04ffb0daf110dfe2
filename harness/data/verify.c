#include "data/verify.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "format/codec.h"

enum { POISON = 0xFF };

typedef struct verifier {
    const inputs *from;
    const operands *o;
    const qc_kernels *oracle;
    bool any_order;
    block expected;
    block raw;
    block terms[]; /* one for each source */
} verifier;

void poison_output(const operands *o, tensor buffer) {
    const tensor end = tensor_at(buffer, o->output, o->group, o->buffer_elements);
    memset(buffer.data, POISON, (size_t)(end.data - buffer.data) + GUARD_BYTES);
    memset(buffer.scales, POISON, (size_t)(end.scales - buffer.scales) + GUARD_BYTES);
}

static uint64_t count_broken_guards(const operands *o, int rank, tensor output) {
    const size_t rest = o->buffer_elements - output_offset(o, rank);
    const tensor end = tensor_at(output, o->output, o->group, rest);
    uint64_t broken = 0;
    for (size_t i = 0; i < GUARD_BYTES; i++)
        broken += (uint64_t)(end.data[i] != POISON) + (end.scales[i] != POISON);
    return broken;
}

/* A source's block as it is summed or sent. */
static size_t make_term(verifier *v, int source, size_t first, block *term) {
    const operands *o = v->o;
    if (o->summed == o->input || !o->op->is_collective)
        return inputs_block(v->from, o, source, first, block_tensor(term));
    const size_t count = inputs_block(v->from, o, source, first, block_tensor(&v->raw));
    v->oracle->quantize[o->summed][o->input](term->data, term->scales, v->raw.data, count, o->group,
                                             o->mx_rule, 0);
    return count;
}

/* `source` matters only where nothing is summed. */
static size_t make_expected(verifier *v, int source, size_t first) {
    const operands *o = v->o;
    qc_source terms[QC_MAX_RANKS];
    size_t count = 0;
    for (int i = 0; i < (o->op->sums ? o->sources : 1); i++) {
        count = make_term(v, o->op->sums ? i : source, first, &v->terms[i]);
        terms[i] = source_of(block_tensor(&v->terms[i]));
    }
    o->op->apply(v->oracle, o, block_tensor(&v->expected), terms, count, 0);
    return count;
}

static bool same_float(float a, float b) {
    return qc_float_bits(a) == qc_float_bits(b) || (isnan(a) && isnan(b));
}

/* Each of two orders errs by at most half an ulp of the terms' magnitudes per addition. */
static bool within_tolerance(const verifier *v, size_t index, float got) {
    double magnitudes = 0;
    for (int i = 0; i < v->o->sources; i++)
        magnitudes += fabsf(v->terms[i].data[index]);
    const double error = fabs((double)got - v->expected.data[index]);
    return isfinite(error) && error <= v->o->sources * FLT_EPSILON * magnitudes;
}

/* Element `index` of `got` against element `skip + index` of the expected block. */
static bool is_right(const verifier *v, tensor got, size_t skip, size_t index) {
    const qc_encoding_info *info = &qc_encodings[v->o->output];
    const block *expected = &v->expected;
    if (is_quantized(v->o->output)) {
        const size_t group = index / v->o->group;
        return qc_load_code(got.data, info->type, index) ==
                   qc_load_code(expected->data, info->type, index) &&
               same_float(qc_load_scale(got.scales, info->scale, group),
                          qc_load_scale(expected->scales, info->scale, group));
    }
    const float value = qc_load_float(got.data, info->type, index);
    return same_float(value, qc_load_float(expected->data, info->type, skip + index)) ||
           (v->any_order && within_tolerance(v, skip + index, value));
}

static uint64_t compare(verifier *v, tensor got, size_t skip, size_t count) {
    const operands *o = v->o;
    const tensor want = tensor_at(block_tensor(&v->expected), o->output, o->group, skip);
    if (!memcmp(got.data, want.data, qc_data_bytes(o->output, count)) &&
        !memcmp(got.scales, want.scales, qc_scale_bytes(o->output, o->group, count)))
        return 0;
    uint64_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += !is_right(v, got, skip, i);
    return wrong;
}

/* The block at `first` and its repeats in later periods. `output` holds the elements of `span`. */
static uint64_t check_block(verifier *v, int source, size_t first, qc_span span, tensor output) {
    const operands *o = v->o;
    const size_t count = make_expected(v, source, first), end = span.first + span.count;
    uint64_t wrong = 0;
    for (size_t at = first; at < end && at + count <= o->elements; at += inputs_period(v->from)) {
        const size_t start = qc_max(at, span.first);
        const tensor got = tensor_at(output, o->output, o->group, start - span.first);
        wrong += compare(v, got, start - at, qc_min(at + count, end) - start);
    }
    return wrong;
}

static uint64_t check_span(verifier *v, int source, qc_span span, tensor output) {
    const size_t start = span.first - span.first % BLOCK_ELEMENTS, end = span.first + span.count;
    const size_t period_end = qc_min(start + inputs_period(v->from), end);
    uint64_t wrong = 0;
    for (size_t first = start; first < period_end; first += BLOCK_ELEMENTS)
        wrong += check_block(v, source, first, span, output);

    const size_t short_block = v->o->elements - v->o->elements % BLOCK_ELEMENTS;
    if (short_block >= period_end && short_block < end)
        wrong += check_block(v, source, short_block, span, output);
    return wrong;
}

uint64_t count_wrong(const inputs *from, const operands *o, int rank, tensor output,
                     bool any_order) {
    AUTO_FREE verifier *v = allocate(1, sizeof *v + (size_t)o->sources * sizeof(block));
    v->from = from;
    v->o = o;
    v->oracle = qc_kernels_for(QC_ISA_SCALAR);
    v->any_order = any_order;

    uint64_t wrong = count_broken_guards(o, rank, output);
    const int parts = o->op->gathers ? o->ranks : 1;
    for (int i = 0; i < parts; i++) {
        const tensor part = tensor_at(output, o->output, o->group, (size_t)i * o->elements);
        wrong += check_span(v, i, result_span(o, rank), part);
    }
    return wrong;
}
