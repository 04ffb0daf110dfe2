#include "series.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"
#include "format/codec.h"
#include "platform/random.h"
#include "platform/wait.h"

enum {
    MAX_BYTES = 8 * SERIES_MAX_ELEMENTS,
    POOL_BYTES = 2 * MAX_BYTES,
    GUARD_BYTES = 64,
    POISON = 0x5A,
};

typedef struct step {
    qc_op op;
    qc_overrides overrides;
    qc_call call;
    bool zero_copy, in_place;
    qc_plan sizes;
    /* In an uneven call, counts[from][to] elements go between two ranks, and `call` has the most.
     */
    bool is_uneven;
    size_t counts[QC_MAX_RANKS][QC_MAX_RANKS];
    double factors[QC_MAX_RANKS];
    qc_source inputs[QC_MAX_RANKS];
} step;

/* Each rank's input is a random stretch of pools that all ranks have. */
typedef struct memory {
    uint8_t floats[QC_FLOAT_TYPES][POOL_BYTES];
    uint8_t bytes[POOL_BYTES], exponents[POOL_BYTES];
    uint8_t input[MAX_BYTES + GUARD_BYTES], scales[MAX_BYTES];
    uint8_t output[MAX_BYTES + 2 * GUARD_BYTES], expected[MAX_BYTES];
    uint8_t codes[QC_MAX_RANKS][MAX_BYTES], code_scales[QC_MAX_RANKS][MAX_BYTES / 32];
    float sums[SERIES_MAX_ELEMENTS];
} memory;

static void fill_pools(memory *m, uint64_t seed) {
    for (size_t i = 0; i < POOL_BYTES; i++) {
        const uint64_t bits = qc_random_next(&seed);
        m->bytes[i] = (uint8_t)bits;
        m->exponents[i] = (uint8_t)(115 + (bits >> 8) % 12);
        for (qc_type type = QC_FP32; type <= QC_BF16; type++)
            if (i < POOL_BYTES / qc_float_bytes(type))
                qc_store_float(m->floats[type], type, i, (float)(int32_t)(bits >> 32) * 0x1p-30f);
    }
}

static bool one_in(uint64_t *seed, size_t odds) {
    return qc_random_below(seed, odds) == 0;
}

static void choose_types(step *s, uint64_t *seed) {
    qc_call *call = &s->call;
    call->input_type = (qc_type)(QC_FP32 + qc_random_below(seed, 3));
    call->output_type = one_in(seed, 2) || !qc_ops[s->op]->sums
                            ? call->input_type
                            : (qc_type)(QC_FP32 + qc_random_below(seed, 3));
    const bool takes_per_host = qc_per_host.ops & QC_OP_BIT(s->op) || !qc_ops[s->op]->sums;
    call->sum = one_in(seed, 3) && takes_per_host ? QC_SUM_PER_HOST : QC_SUM_EXACT;
    call->reduction = one_in(seed, 4) ? QC_REDUCE_MEAN : QC_REDUCE_SUM;
    if (one_in(seed, 8)) call->reduction = (qc_reduction)qc_random_below(seed, QC_REDUCTION_COUNT);
    const bool sums = qc_ops[s->op]->sums;
    if (one_in(seed, 6)) {
        call->input_type = (qc_type)(QC_FP64 + qc_random_below(seed, sums ? 3 : 4));
        if (call->reduction == QC_REDUCE_PREMUL_SUM) call->input_type = QC_FP64;
    }
    if (qc_is_unconverted(call->input_type) || qc_selects(call->reduction))
        call->output_type = call->input_type;
    if (!sums || !qc_is_float(call->input_type) || qc_selects(call->reduction) || one_in(seed, 4))
        return;
    const qc_encoding_info *sent =
        &qc_encodings[QC_FIRST_QUANTIZED +
                      qc_random_below(seed, QC_ENCODING_COUNT - QC_FIRST_QUANTIZED)];
    call->format = (qc_format){sent->type, sent->scale, QC_MIN_GROUP << qc_random_below(seed, 6),
                               (qc_mx_rule)qc_random_below(seed, 2)};
    if (!one_in(seed, 3)) call->input_type = sent->type;
}

static void choose_size(step *s, const qc_comm_options *options, uint64_t *seed) {
    qc_call *call = &s->call;
    const size_t ranks = (size_t)options->ranks;
    const size_t limit = one_in(seed, 64) ? SERIES_MAX_ELEMENTS : 4 << qc_random_below(seed, 11);
    call->elements = qc_random_below(seed, limit);
    const qc_op_info *op = qc_ops[s->op];
    if (op->gathers && !op->scatters) call->elements /= ranks;
    if (op->scatters && ranks > 1) {
        const size_t unit = ranks * qc_max(call->format.group_elements, 1);
        call->elements =
            qc_min(qc_round_up(call->elements, unit), SERIES_MAX_ELEMENTS / unit * unit);
    }
    if (!qc_has_data(s->op)) call->elements = 0;

    if (!one_in(seed, 4)) call->chunk_elements = 1 + qc_random_below(seed, 1024);
    call->active_workers = (int)qc_random_below(seed, (size_t)options->workers + 1);
    call->algorithm = (qc_algorithm)qc_random_below(seed, QC_ALGORITHM_COUNT);
    call->store = (qc_store)qc_random_below(seed, QC_STORE_COUNT);
}

static void choose_counts(step *s, int ranks, uint64_t *seed) {
    const qc_op_info *op = qc_ops[s->op];
    s->is_uneven = (op->scatters || op->gathers) && one_in(seed, 2);
    if (s->op == QC_BROADCAST) s->call.root = (int)qc_random_below(seed, (size_t)ranks);
    const size_t unit = qc_max(s->call.format.group_elements, 1);
    const size_t most = s->call.elements / (op->scatters ? (size_t)ranks : 1) / unit;
    const bool is_symmetric = one_in(seed, 4);
    for (int from = 0; from < ranks; from++) {
        s->factors[from] = (double)qc_random_below(seed, 9) / 3 - 1;
        for (int to = 0; s->is_uneven && to < ranks; to++)
            s->counts[from][to] = !op->gathers && from                        ? s->counts[0][to]
                                  : !op->scatters && to                       ? s->counts[from][0]
                                  : is_symmetric && op->scatters && to < from ? s->counts[to][from]
                                  : one_in(seed, 3)                           ? 0
                                                    : unit * qc_random_below(seed, most + 1);
    }
}

/* Returns a rank's own call. `received` is room for its output_counts. */
static qc_call call_of(const step *s, qc_seat seat, size_t *received) {
    const qc_op_info *op = qc_ops[s->op];
    qc_call call = s->call;
    call.factor = s->factors[seat.rank];
    if (!s->is_uneven) return call;
    call.elements = 0;
    for (int peer = 0; peer < seat.ranks; peer++) {
        received[peer] = s->counts[peer][seat.rank];
        if (op->scatters || !peer) call.elements += s->counts[seat.rank][peer];
    }
    call.input_counts = op->scatters ? s->counts[seat.rank] : NULL;
    call.output_counts = op->gathers ? received : NULL;
    return call;
}

static void choose_step(step *s, const memory *m, const qc_comm_options *options,
                        qc_overrides overrides, uint64_t *seed) {
    const qc_op op = one_in(seed, 3) ? QC_ALL_REDUCE : (qc_op)qc_random_below(seed, QC_OP_COUNT);
    s->op = op;
    s->overrides = overrides;
    s->call = (qc_call){.struct_bytes = sizeof s->call};
    choose_types(s, seed);
    choose_size(s, options, seed);
    choose_counts(s, options->ranks, seed);
    const qc_seat seat = {options->rank, options->ranks};
    const qc_call own = call_of(s, seat, (size_t[QC_MAX_RANKS]){0});
    if (qc_plan_types(&s->sizes, s->op, &own, seat, options->workers)) abort();

    if (one_in(seed, 2)) s->overrides.algorithm = NULL;
    s->zero_copy = !overrides.algorithm && one_in(seed, 2);
    s->in_place = s->call.input_type == s->call.output_type && one_in(seed, 2);

    const qc_type type = s->call.input_type;
    for (int rank = 0; rank < QC_MAX_RANKS; rank++) {
        const size_t offset = 4 * qc_random_below(seed, SERIES_MAX_ELEMENTS);
        const uint8_t *scales =
            s->call.format.scale == QC_SCALE_MX ? m->exponents : m->floats[QC_FP32];
        s->inputs[rank] =
            (qc_source){(qc_is_float(type) ? m->floats[type] : m->bytes) + offset, scales + offset};
    }
}

/* Ranks need not agree on where their tensors are. */
static void vary_own_buffers(step *s, bool may_share, uint64_t *own_seed) {
    if (may_share) s->zero_copy ^= one_in(own_seed, 8);
    if (s->call.input_type == s->call.output_type) s->in_place ^= one_in(own_seed, 8);
    s->in_place &= s->sizes.fits_in_place;
}

/* Every rank quantizes every input, so the scalar quantizer would take all the time. */
static qc_source quantized(const step *s, memory *m, int index, const void *floats, qc_type type) {
    qc_quantize(s->call.format, s->call.elements, floats, type, m->codes[index],
                m->code_scales[index]);
    return (qc_source){m->codes[index], m->code_scales[index]};
}

static void add(const step *s, void *out, qc_type type, const qc_coding *coding,
                const qc_source *sources, int count) {
    qc_kernels_for(QC_ISA_SCALAR)
        ->reduce[coding->encoding][type](out, sources, count, s->call.elements, coding->group, 0);
}

/* A sum as it crosses the network. */
static qc_source crossing(const step *s, memory *m, int index, const qc_coding *coding,
                          const qc_source *sources, int count) {
    if (!s->call.format.codes) {
        add(s, m->codes[index], (qc_type)s->sizes.crossing.encoding, coding, sources, count);
        return (qc_source){m->codes[index], NULL};
    }
    add(s, m->sums, QC_FP32, coding, sources, count);
    return quantized(s, m, index, m->sums, QC_FP32);
}

/* Returns how many sources are left to be summed into the output. */
static int sum_per_host(const step *s, memory *m, const qc_link *link, qc_source *sources) {
    for (int host = 0; host < link->hosts; host++) {
        qc_source inputs[QC_MAX_RANKS];
        int count = 0;
        for (int rank = 0; rank < link->ranks; rank++)
            if (link->host_of[rank] == host) inputs[count++] = s->inputs[rank];
        sources[host] = crossing(s, m, host, &s->sizes.sent, inputs, count);
    }
    if (link->hosts == 2 || s->sizes.op->scatters) return link->hosts;
    sources[0] = crossing(s, m, 0, &s->sizes.crossing, sources, link->hosts);
    return 1;
}

static void expect_copies(const step *s, memory *m, const qc_comm *comm) {
    const size_t size = s->sizes.element_bytes;
    for (int peer = 0; peer < comm->ranks; peer++) {
        const qc_seat seat = {peer, comm->ranks};
        size_t received[QC_MAX_RANKS];
        const qc_call theirs = call_of(s, seat, received);
        qc_routes routes;
        s->sizes.op->route(&theirs, seat, &routes);
        const qc_span sent = routes.sends[comm->rank];
        memcpy(m->expected + s->sizes.routes.receives[peer].first * size,
               (const uint8_t *)s->inputs[peer].data + sent.first * size, sent.count * size);
    }
}

/* Returns where this rank's output starts among the expected bytes. */
static const uint8_t *expect(const step *s, memory *m, const qc_comm *comm) {
    if (!s->sizes.op->sums) {
        expect_copies(s, m, comm);
        return m->expected;
    }
    qc_source sources[QC_MAX_RANKS];
    int count = comm->ranks;
    for (int peer = 0; peer < count; peer++)
        sources[peer] = s->sizes.quantizes
                            ? quantized(s, m, peer, s->inputs[peer].data, s->call.input_type)
                            : s->inputs[peer];
    const bool crosses = comm->link && s->sizes.sums_per_host;
    if (crosses) count = sum_per_host(s, m, comm->link, sources);
    qc_reduce(qc_kernels_for(QC_ISA_SCALAR), crosses ? &s->sizes.crossing : &s->sizes.sent,
              m->expected, s->call.output_type, sources, count,
              (qc_formula){s->call.reduction, comm->ranks, s->factors}, s->call.elements, 0);
    return m->expected + s->sizes.output_first * s->sizes.element_bytes;
}

static void set_buffers(step *s, memory *m, qc_comm *comm, int rank) {
    const qc_plan *sizes = &s->sizes;
    uint8_t *input = s->zero_copy ? qc_comm_buffer(comm) : m->input;
    uint8_t *scales = s->zero_copy ? input + MAX_BYTES + GUARD_BYTES : m->scales;
    uint8_t *output = m->output + s->call.elements % GUARD_BYTES;
    if (s->in_place) {
        const qc_in_place starts = qc_in_place_of(&sizes->routes, rank);
        output = input + starts.output_first * sizes->element_bytes;
        input += starts.input_first * sizes->element_bytes;
    }
    memset(output, POISON, sizes->output_bytes + GUARD_BYTES);
    memcpy(input, s->inputs[rank].data, sizes->input_bytes);
    memcpy(scales, s->inputs[rank].scales, sizes->scales_bytes);
    s->call.input = input;
    s->call.scales = scales;
    s->call.output = output;
}

static long count_wrong(const step *s, const uint8_t *expected) {
    const qc_type type = s->call.output_type;
    const uint8_t *output = s->call.output;
    long wrong = 0;
    const size_t size = s->sizes.element_bytes;
    if (memcmp(output, expected, s->sizes.output_bytes) != 0)
        for (size_t i = 0; i < s->sizes.output_bytes / size; i++)
            wrong +=
                memcmp(output + i * size, expected + i * size, size) != 0 &&
                !(qc_types[type].fraction_bits && __builtin_isnan(qc_load_real(output, type, i)) &&
                  __builtin_isnan(qc_load_real(expected, type, i)));
    for (size_t i = 0; !s->in_place && i < GUARD_BYTES; i++)
        wrong += output[s->sizes.output_bytes + i] != POISON;
    return wrong;
}

series_result series_run(qc_comm *comm, const qc_comm_options *options, series wanted) {
    memory *m = malloc(sizeof *m);
    if (!m) abort();
    fill_pools(m, wanted.seed);
    uint64_t seed = wanted.seed, own_seed = wanted.seed + 1 + (uint64_t)options->rank;
    series_result result = {0};
    for (long index = 0; index < wanted.calls; index++) {
        step s;
        choose_step(&s, m, options, wanted.overrides, &seed);
        vary_own_buffers(&s, !wanted.overrides.algorithm, &own_seed);
        set_buffers(&s, m, comm, options->rank);
        if (wanted.delays && one_in(&own_seed, 256))
            qc_pause_ns((int64_t)qc_random_below(&own_seed, 500000));
        else if (wanted.delays && one_in(&own_seed, 16))
            sched_yield();
        if (wanted.before_call) wanted.before_call(index);

        qc_comm_override(comm, s.overrides);
        size_t received[QC_MAX_RANKS];
        const qc_call own = call_of(&s, (qc_seat){options->rank, options->ranks}, received);
        result.status = qc_collective(comm, s.op, &own);
        if (result.status || !s.in_place) memset((void *)s.call.input, POISON, s.sizes.input_bytes);
        if (result.status) break;
        const long found = count_wrong(&s, expect(&s, m, comm));
        if (found && !result.wrong_elements)
            fprintf(stderr, "seed %llu, call %ld (%s), rank %d of %d: %ld wrong\n",
                    (unsigned long long)wanted.seed, index, qc_op_names[s.op], options->rank,
                    options->ranks, found);
        result.wrong_elements += found;
        result.right_calls += !found;
    }
    free(m);
    return result;
}
