#include "commands/check/checked/series.h"

#include "base/words.h"
#include "platform/random.h"
#include "platform/sizes.h"

enum {
    TINY_ELEMENTS = 256,
    MODEST_ELEMENTS = 64 << 10,  /* most calls' size limit; larger ones run no new code */
    STALLED_ELEMENTS = 4 << 10,  /* the limit for calls that test a timeout */
    MESSAGE_ELEMENTS = 16 << 10, /* the largest chunk, which keeps the windows small */
    CHUNKS_PER_WORKER = 8,       /* enough to go round a ring of slots twice */
    HEAVIEST = 6,
};

static bool one_in(uint64_t *random, size_t odds) {
    return qc_random_below(random, odds) == 0;
}

static int between(uint64_t *random, int first, int last) {
    return first + (int)qc_random_below(random, (size_t)last - (size_t)first + 1);
}

static qc_type draw_float(uint64_t *random) {
    return between(random, QC_FP32, QC_FLOAT_TYPES - 1);
}

static size_t group_of(const qc_call *call) {
    return call->format.codes ? qc_format_group(call->format) : 1;
}

/* Picks one of series->patterns at random, as the template for the next call. Those most likely to
 * expose a bug are favoured. Quantized sums get the most weight, since they have the most code
 * paths. Barriers get the least, since they hide races between the calls before and after them. */
static const qc_step *draw_pattern(const qc_series *series, uint64_t *random) {
    for (;;) {
        const qc_step *pattern = &series->patterns[qc_random_below(random, series->pattern_count)];
        const int weight = pattern->call.format.codes ? HEAVIEST : qc_has_data(pattern->op) ? 2 : 1;
        if (between(random, 1, HEAVIEST) <= weight) return pattern;
    }
}

static void vary_format(qc_format *format, uint64_t vary, uint64_t *random) {
    if (vary & QC_VARY(AXIS_GROUP)) format->group_elements = QC_MIN_GROUP << between(random, 0, 5);
    if (vary & QC_VARY(AXIS_MX_RULE)) format->mx_rule = between(random, QC_MX_CEIL, QC_MX_FLOOR);
    qc_format drawn = *format;
    if (vary & QC_VARY(AXIS_FORMAT))
        drawn.codes = between(random, QC_FIRST_CODE_TYPE, QC_LAST_CODE_TYPE);
    if (vary & QC_VARY(AXIS_SCALE)) drawn.scale = between(random, QC_SCALE_PT, QC_SCALE_MX);
    if (qc_format_encoding(drawn)) *format = drawn;
}

static void vary_types(qc_step *step, uint64_t vary, uint64_t *random) {
    qc_call *call = &step->call;
    const bool may_change = qc_ops[step->op]->sums || vary & QC_VARY(AXIS_OUT);
    bool takes_codes = qc_is_code(call->input_type);
    if (vary & QC_VARY(AXIS_IN) && may_change) {
        takes_codes = call->format.codes && !one_in(random, 3);
        call->input_type = draw_float(random);
    }
    if (call->format.codes) vary_format(&call->format, vary, random);
    if (takes_codes) call->input_type = call->format.codes;

    /* Often give the output the type of the input, since only such a call can be in place. */
    const bool can_match = !takes_codes && one_in(random, 2);
    if (vary & QC_VARY(AXIS_OUT))
        call->output_type = can_match ? call->input_type : draw_float(random);
    if (!qc_ops[step->op]->sums || qc_selects(call->reduction) ||
        qc_is_unconverted(call->input_type))
        call->output_type = call->input_type;
}

/* Sometimes changes the reduction, and sometimes sets the input and output types to fp64, an
 * integer type or bytes. The changes are discarded if they would make the call invalid. */
static void vary_reduction(const qc_series *series, qc_step *step, uint64_t *random) {
    const uint64_t types = QC_VARY(AXIS_IN) | QC_VARY(AXIS_OUT);
    qc_call drawn = step->call;
    if (series->protocol || drawn.sum) return;
    if ((series->vary & types) == types && !drawn.format.codes && one_in(random, 3))
        drawn.input_type = drawn.output_type = between(random, QC_FP64, QC_BYTE);
    if (series->vary & QC_VARY(AXIS_REDUCTION) && qc_ops[step->op]->sums && one_in(random, 3))
        drawn.reduction = between(random, QC_REDUCE_MEAN, QC_REDUCTION_COUNT - 1);
    drawn.elements = 0;
    if (!qc_check_call(step->op, &drawn, (qc_seat){0, series->ranks})) step->call = drawn;
}

static void vary_routes(const qc_series *series, qc_step *step, uint64_t *random) {
    const qc_op_info *op = qc_ops[step->op];
    if (step->op == QC_BROADCAST) step->call.root = between(random, 0, series->ranks - 1);
    if (series->protocol || (!op->scatters && !op->gathers)) return;
    const bool is_uneven = series->vary & QC_VARY(AXIS_SKEW) ? one_in(random, 2) : step->count_seed;
    step->count_seed = is_uneven ? qc_random_next(random) | UINT64_C(1) << 63 : 0;
}

static size_t draw_elements(size_t most, uint64_t *random) {
    if (one_in(random, 12)) return 0;
    if (one_in(random, 6))
        most = qc_min(most, TINY_ELEMENTS);
    else if (!one_in(random, 8))
        most = qc_min(most, MODEST_ELEMENTS);
    most = qc_divide_up(most, (size_t)1 << between(random, 0, 4));
    return most - qc_random_below(random, most / 2 + 1);
}

static bool sums_hosts(const qc_series *series, const qc_step *step) {
    return series->hosts > 1 && step->call.sum == QC_SUM_PER_HOST;
}

/* Returns whether the call has a choice of algorithms. The test uses QC_MAX_RANKS, not the real
 * number of ranks, since even a single rank accepts any algorithm (and then runs one-shot). */
static bool has_algorithms(const qc_series *series, const qc_step *step) {
    return !series->protocol && !sums_hosts(series, step) &&
           qc_has_algorithms(step->op, QC_MAX_RANKS);
}

static size_t draw_chunk(const qc_series *series, const qc_step *step, uint64_t *random) {
    const qc_algorithm algorithm = series->protocol ? QC_ALGORITHM_AUTO : step->call.algorithm;
    /* An `auto` algorithm needs an `auto` chunk, as the longest chunk depends on the algorithm. */
    if (one_in(random, 8) || (has_algorithms(series, step) && !algorithm)) return 0;

    const qc_call *call = &step->call;
    const qc_algorithm used = sums_hosts(series, step) ? QC_ALGORITHM_PER_HOST : algorithm;
    qc_plan plan;
    if (qc_plan_types(&plan, step->op, call, (qc_seat){0, series->ranks}, series->workers))
        return 0;
    qc_plan_algorithm(
        &plan, qc_algorithm_runs(used, step->op, series->ranks) ? used : QC_ALGORITHM_ONE_SHOT);
    const size_t chunks = (size_t)between(random, 1, CHUNKS_PER_WORKER * series->workers);
    const size_t chunk = qc_min(call->elements / chunks + 1, MESSAGE_ELEMENTS);
    return qc_round_up(qc_divide_up(chunk, (size_t)plan.slices), group_of(call));
}

static void vary_tuning(const qc_series *series, qc_step *step, uint64_t *random) {
    const uint64_t vary = series->vary;
    qc_call *call = &step->call;
    if (vary & QC_VARY(AXIS_ALGORITHM) && has_algorithms(series, step))
        call->algorithm =
            one_in(random, 8) ? 0 : between(random, QC_ALGORITHM_AUTO + 1, QC_ALGORITHM_COUNT - 1);
    if (vary & QC_VARY(AXIS_ZERO_COPY) && !series->protocol) step->zero_copy = one_in(random, 3);
    if (vary & QC_VARY(AXIS_STORE))
        call->store = between(random, QC_STORE_AUTO, QC_STORE_COUNT - 1);
    if (vary & QC_VARY(AXIS_ACTIVE_WORKERS))
        call->active_workers =
            one_in(random, 3) ? series->workers : between(random, 0, series->workers);
    if (vary & QC_VARY(AXIS_CHUNK)) call->chunk_elements = draw_chunk(series, step, random);
}

static qc_step draw_step(const qc_series *series, const qc_step *pattern, size_t elements,
                         uint64_t *random) {
    qc_step step = {pattern->op,
                    .call = {sizeof(qc_call), .input_type = QC_FP32, .output_type = QC_FP32}};
    if (!qc_has_data(step.op)) return step;
    step = *pattern;
    step.call.struct_bytes = sizeof step.call;
    vary_types(&step, series->vary, random);
    vary_reduction(series, &step, random);
    vary_routes(series, &step, random);
    /* Choose QC_SUM_PER_HOST only seldom on one host, where it exercises little extra code. */
    if (series->vary & QC_VARY(AXIS_SUM) && !series->protocol &&
        qc_per_host.ops & QC_OP_BIT(step.op) && step.call.reduction <= QC_REDUCE_MEAN &&
        qc_is_float(step.call.output_type))
        step.call.sum = (series->hosts > 1 ? !one_in(random, 4) : one_in(random, 16))
                            ? QC_SUM_PER_HOST
                            : QC_SUM_EXACT;
    if (qc_ops[step.op]->scatters && series->ranks > 1 && elements) {
        const size_t unit = (size_t)series->ranks * group_of(&step.call);
        elements = qc_max(elements / unit, 1) * unit;
    }
    step.call.elements = elements;
    vary_tuning(series, &step, random);
    step.in_place = step.call.input_type == step.call.output_type && one_in(random, 2);
    if (series->vary & QC_VARY(AXIS_ZERO_COPY) && !series->protocol && !series->ranks_alike &&
        one_in(random, 4))
        step.odd_ranks = qc_random_next(random);
    return step;
}

/* Draws a call in which a worker is paused until its peers time out. Most such calls have their
 * input in qc_comm_buffer(). Only then can a peer that timed out overwrite input that the paused
 * worker has yet to read. */
static qc_step draw_stalled_step(const qc_series *series, uint64_t *random) {
    qc_series simpler = *series;
    if (!one_in(random, 4)) simpler.vary &= ~QC_VARY(AXIS_CHUNK);
    const qc_step *pattern = draw_pattern(series, random);
    const size_t elements = qc_min(pattern->call.elements, STALLED_ELEMENTS);
    qc_step step = draw_step(&simpler, pattern, elements, random);
    if (series->vary & QC_VARY(AXIS_ZERO_COPY) && !series->protocol)
        step.zero_copy = !one_in(random, 4);
    return step;
}

bool qc_step_is_zero_copy(const qc_step *step, int rank) {
    return step->zero_copy != (step->odd_ranks >> rank & 1);
}

bool qc_step_is_in_place(const qc_step *step, int ranks, int rank) {
    /* Rank r uses bit 63 - r of odd_ranks here, and bit r for zero copy, so that the two settings
     * vary independently. */
    if (step->call.input_type != step->call.output_type ||
        step->in_place == (step->odd_ranks >> (QC_MAX_RANKS - 1 - rank) & 1))
        return false;
    const operands o = qc_step_operands(step, ranks);
    return fits_in_place(&o, rank);
}

operands qc_step_operands(const qc_step *step, int ranks) {
    const qc_call *call = &step->call;
    operands o = operands_of(&(bench_case){
        .op = OP_OF(step->op),
        .in = qc_is_plain(call->input_type) ? call->input_type : QC_TYPE_NONE,
        .format = call->format,
        .out = call->output_type,
        .reduction = call->reduction,
        .sum = call->sum,
        .elements = call->elements,
        .ranks = ranks,
    });
    o.root = call->root;
    if (step->count_seed)
        o.uneven = (routing){group_of(call), o.elements / (o.routes->scatters ? (size_t)ranks : 1),
                             .seed = step->count_seed};
    size_output(&o);
    return o;
}

void qc_series_deal(const qc_series *series, uint64_t *random, int *host_of) {
    if (series->hosts < 2) return;
    for (int rank = 0; rank < series->ranks; rank++) {
        const int other = between(random, 0, rank);
        host_of[rank] = host_of[other];
        host_of[other] = rank < series->hosts ? rank : between(random, 0, series->hosts - 1);
    }
}

void qc_series_draw(const qc_series *series, uint64_t *random, qc_step *steps) {
    size_t unused = series->pattern_count;
    for (size_t i = 0; i < series->calls; i++) {
        if (qc_random_below(random, series->calls - i) < unused) {
            const qc_step *pattern = &series->patterns[--unused];
            steps[i] = draw_step(series, pattern, pattern->call.elements, random);
        } else if (i > 0 && one_in(random, 10)) {
            /* Repeat the last call, to test the reuse of its cached plan and its addresses. */
            steps[i] = steps[i - 1];
        } else {
            const qc_step *pattern = draw_pattern(series, random);
            const size_t elements = draw_elements(pattern->call.elements, random);
            steps[i] = draw_step(series, pattern, elements, random);
        }
    }
    for (size_t i = series->calls; i < qc_series_length(series); i++)
        steps[i] = draw_stalled_step(series, random);
}

char *qc_step_describe(const qc_step *step) {
    const qc_call *call = &step->call;
    char *text = text_printf("%s", qc_op_names[step->op]);
    if (!qc_has_data(step->op)) return text;
    text_append(&text, " of %zu, in %s", call->elements,
                qc_is_plain(call->input_type) ? qc_type_names[call->input_type] : "codes");
    if (call->format.codes)
        text_append(&text, ", format %s, group %u",
                    qc_encodings[qc_format_encoding(call->format)].name,
                    qc_format_group(call->format));
    char chunk[24] = "auto", workers[16] = "auto";
    if (call->chunk_elements) snprintf(chunk, sizeof chunk, "%zu", call->chunk_elements);
    if (call->active_workers) snprintf(workers, sizeof workers, "%d", call->active_workers);
    text_append(&text, ", out %s, chunk %s, active workers %s, algorithm %s, store %s",
                qc_type_names[call->output_type], chunk, workers,
                qc_algorithm_names[call->algorithm], qc_store_names[call->store]);
    if (call->reduction) text_append(&text, ", reduction %s", qc_reduction_names[call->reduction]);
    if (call->root) text_append(&text, ", root %d", call->root);
    if (step->count_seed) text_append(&text, ", uneven");
    if (call->sum) text_append(&text, ", sum %s", qc_sum_names[call->sum]);
    if (step->zero_copy) text_append(&text, ", zero copy");
    if (step->in_place) text_append(&text, ", in place");
    if (step->odd_ranks) text_append(&text, ", with some ranks' buffers placed otherwise");
    return text;
}
