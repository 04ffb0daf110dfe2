#include "cases/operands.h"

#include <string.h>

#include "platform/cpu.h"
#include "platform/memory.h"
#include "transport/window.h"

enum {
    SET_PERIOD_BYTES = 4096, /* Addresses this far apart share a set of the L1 cache. */
    /* Each array's offset modulo SET_PERIOD_BYTES is this much greater than the previous array's,
     * so that the arrays start in different cache sets. The number of lines is odd, so that the
     * starts go through all the sets before repeating. */
    STAGGER_BYTES = 9 * QC_CACHE_LINE,
    /* The window size for a case that sends no data through windows, and uses the communicator only
     * for its workers and its barrier. */
    IDLE_WINDOW_BYTES = 64 << 10,
    /* An allowance for generating the input, verifying the output, and the threads' stacks. */
    RANK_OVERHEAD_BYTES = 4 << 20,
};

operands operands_of(const bench_case *c) {
    const op_info *op = &ops[c->op];
    const qc_encoding codes = qc_format_encoding(c->format);
    qc_encoding input = c->in ? qc_plain_encoding(c->in) : codes;
    if (op->reads == READS_FP32 || op->reads == READS_NOTHING) input = QC_PLAIN_FP32;
    const qc_encoding outputs[] = {
        [GIVES_INPUT_TYPE] = input,
        [GIVES_OUT_TYPE] = qc_plain_encoding(c->out),
        [GIVES_FP32] = QC_PLAIN_FP32,
        [GIVES_CODES] = codes,
    };
    operands o = {
        .op = op,
        .routes = qc_ops[op->is_collective ? op->collective : QC_ALL_REDUCE],
        .input = input,
        .summed = codes && (op->is_collective || op->gives == GIVES_CODES) ? codes : input,
        .output = outputs[op->gives],
        .reduction = c->reduction,
        .sum = c->sum,
        .crossing = codes ? codes : outputs[op->gives],
        .group = qc_format_group(c->format),
        .mx_rule = c->format.mx_rule,
        .ranks = op->is_collective ? c->ranks : 1,
        .sources = op->is_collective || op->sums ? c->ranks : 1,
        .elements = case_has_data(c) ? c->elements : 0,
        .uneven = routing_of(c),
        .columns = c->columns,
        .in_place = c->in_place,
        .output_first = impls[c->impl].is_mpi,
    };
    if (o.sum == QC_SUM_PER_HOST) o.summed = input;
    /* With QC_SUM_PER_HOST, hosts send each other their sums in the encoding `crossing`. For a
     * mean, use fp32 in place of fp16, since a sum may overflow fp16 even if the mean fits. */
    if (o.crossing == QC_PLAIN_FP16 && o.reduction == QC_REDUCE_MEAN) o.crossing = QC_PLAIN_FP32;
    if (o.uneven.unit && !o.routes->scatters) o.elements = o.uneven.longest;
    size_output(&o);
    return o;
}

void size_output(operands *o) {
    o->output_elements = 0;
    const bool is_regular = o->routes->scatters || !o->op->is_collective ||
                            qc_pattern_of(o->op->collective, o->ranks) & QC_SENDS_ALIKE;
    /* If `is_regular`, rank 0 has the longest output, so no other rank needs checking. The
     * exception is slices of random length, which have a nonzero `uneven.seed`. */
    for (int rank = 0; rank < (is_regular && !o->uneven.seed ? 1 : o->ranks); rank++) {
        qc_routes routes;
        routes_of(o, rank, &routes);
        o->output_elements = qc_max(o->output_elements, qc_extent(routes.receives, o->ranks));
    }
    o->buffer_elements = qc_max(o->output_elements, o->in_place ? o->elements : 0);
}

qc_call call_of_rank(const operands *o, qc_call call, int rank, rank_counts *counts) {
    const qc_op_info *op = o->routes;
    call.elements = o->elements;
    call.root = o->root;
    call.factor = factor_of(rank);
    if (!o->uneven.unit) return call;
    call.elements = 0;
    for (int peer = 0; peer < o->ranks; peer++) {
        counts->input[peer] = routed_elements(&o->uneven, op, o->ranks, rank, peer);
        counts->output[peer] = routed_elements(&o->uneven, op, o->ranks, peer, rank);
        if (op->scatters || peer == rank) call.elements += counts->input[peer];
    }
    call.input_counts = op->scatters ? counts->input : NULL;
    call.output_counts = op->gathers ? counts->output : NULL;
    return call;
}

void routes_of(const operands *o, int rank, qc_routes *routes) {
    rank_counts counts;
    const qc_call call = call_of_rank(o, (qc_call){0}, rank, &counts);
    o->routes->route(&call, (qc_seat){rank, o->ranks}, routes);
}

size_t input_elements(const operands *o, int source) {
    rank_counts counts;
    return call_of_rank(o, (qc_call){0}, source, &counts).elements;
}

qc_part part_between(const operands *o, int from, int to) {
    qc_routes routes;
    routes_of(o, from, &routes);
    const qc_span sent = routes.sends[to];
    routes_of(o, to, &routes);
    return (qc_part){sent.first, routes.receives[from].first, sent.count};
}

static qc_in_place in_place_of(const operands *o, int rank) {
    qc_routes routes;
    routes_of(o, rank, &routes);
    return qc_in_place_of(&routes, rank);
}

bool fits_in_place(const operands *o, int rank) {
    qc_routes routes;
    routes_of(o, rank, &routes);
    return qc_fits_in_place(o->routes, &routes, (qc_seat){rank, o->ranks});
}

size_t output_offset(const operands *o, int rank) {
    return !o->in_place || o->output_first ? 0 : in_place_of(o, rank).output_first;
}

void tensor_copy(tensor to, tensor from, qc_encoding encoding, uint32_t group, size_t elements) {
    memcpy(to.data, from.data, qc_data_bytes(encoding, elements));
    if (is_quantized(encoding))
        memcpy(to.scales, from.scales, qc_scale_bytes(encoding, group, elements));
}

static size_t tensor_bytes(qc_encoding encoding, uint32_t group, size_t elements) {
    return qc_data_bytes(encoding, elements) + qc_scale_bytes(encoding, group, elements);
}

size_t touched_bytes(const operands *o) {
    return (size_t)inputs_per_rank(o) * tensor_bytes(o->input, o->group, o->elements) +
           tensor_bytes(o->output, o->group, o->output_elements);
}

size_t algorithm_bytes(const operands *o) {
    const size_t even = qc_max(o->elements, o->output_elements);
    return qc_data_bytes(o->output, o->uneven.unit ? o->uneven.total : even);
}

double sent_bytes(const bench_case *c, qc_algorithm algorithm) {
    const operands o = operands_of(c);
    const qc_call call = call_of(c);
    qc_plan plan;
    if (qc_plan_types(&plan, case_collective(c), &call, (qc_seat){0, c->ranks}, c->workers))
        return 0;
    qc_plan_algorithm(&plan, algorithm ? algorithm : QC_ALGORITHM_ONE_SHOT);
    if (plan.relays) {
        const size_t bytes = tensor_bytes(o.summed, o.group, o.elements);
        return (o.ranks - 1) * (double)(bytes + qc_data_bytes(o.output, o.elements)) / plan.slices;
    }
    double bytes = 0;
    for (int peer = 1; peer < o.ranks; peer++)
        bytes += (double)tensor_bytes(o.summed, o.group, part_between(&o, 0, peer).count);
    return bytes;
}

/* A bump allocator that starts each array in a different L1 cache set. If `base` is NULL, it only
 * adds up the bytes needed. */
typedef struct array_heap {
    uint8_t *base;
    size_t used_bytes;
    size_t arrays;
} array_heap;

static uint8_t *take_array(array_heap *s, size_t skew_bytes, size_t bytes) {
    const size_t start = qc_round_up(s->used_bytes, SET_PERIOD_BYTES) +
                         s->arrays++ * STAGGER_BYTES % SET_PERIOD_BYTES + skew_bytes;
    s->used_bytes = start + bytes + GUARD_BYTES;
    return s->base ? s->base + start : NULL;
}

static tensor take_tensor(array_heap *s, const bench_case *c, qc_encoding encoding,
                          size_t elements) {
    const size_t skew = (size_t)c->misalign;
    tensor t;
    t.data = take_array(s, qc_data_bytes(encoding, skew), qc_data_bytes(encoding, elements));
    t.scales = take_array(s, skew * qc_encodings[encoding].scale_bytes,
                          qc_scale_bytes(encoding, qc_format_group(c->format), elements));
    return t;
}

static buffers lay_out(const bench_case *c, array_heap *arena, array_heap *shared) {
    const operands o = operands_of(c);
    array_heap *home = c->zero_copy ? shared : arena;
    buffers b = {0};
    for (int i = 0; !o.in_place && i < inputs_per_rank(&o); i++)
        b.inputs[i] = take_tensor(home, c, o.input, o.elements);
    arena->arrays = home->arrays;
    b.output_buffer = take_tensor(o.in_place ? home : arena, c, o.output, o.buffer_elements);
    return b;
}

buffers buffers_lay_out(const bench_case *c, int rank, uint8_t *arena, uint8_t *shared) {
    const operands o = operands_of(c);
    buffers b = lay_out(c, &(array_heap){.base = arena}, &(array_heap){.base = shared});
    b.output = tensor_at(b.output_buffer, o.output, o.group, output_offset(&o, rank));
    if (o.in_place)
        b.inputs[0] =
            tensor_at(b.output_buffer, o.input, o.group, in_place_of(&o, rank).input_first);
    return b;
}

size_t arena_bytes(const bench_case *c) {
    array_heap arena = {0};
    lay_out(c, &arena, &(array_heap){0});
    /* A call that is both in place and zero-copy has all its arrays in shared memory, and needs no
     * private memory. Return 1 then, since an allocation cannot be empty. */
    return qc_max(arena.used_bytes, 1);
}

static size_t shared_bytes(const bench_case *c) {
    array_heap shared = {0};
    lay_out(c, &(array_heap){0}, &shared);
    return shared.used_bytes;
}

static size_t input_slices(const operands *o) {
    return o->routes->scatters ? (size_t)o->ranks : 1;
}

static size_t longest_slice(const operands *o) {
    return o->uneven.unit ? o->uneven.longest : o->elements / input_slices(o);
}

size_t asked_chunk(const bench_case *c) {
    const operands o = operands_of(c);
    const size_t elements = longest_slice(&o);
    const int workers = c->active_workers ? c->active_workers : c->workers;
    const qc_type out = is_quantized(o.output) ? QC_BF16 : qc_encodings[o.output].type;
    if (c->chunk == CHUNK_UPSTREAM) return qc_upstream_chunk(elements, workers, out);
    if (c->chunk == CHUNK_DYNAMIC)
        return qc_dynamic_chunk(elements, workers, c->chunks_per_worker, out);
    return (size_t)c->chunk;
}

qc_call call_of(const bench_case *c) {
    const operands o = operands_of(c);
    return (qc_call){
        .struct_bytes = sizeof(qc_call),
        .elements = o.uneven.unit ? longest_slice(&o) * input_slices(&o) : o.elements,
        .input_type = qc_encodings[o.input].type,
        .output_type = qc_encodings[o.output].type,
        .format = c->format,
        .chunk_elements = asked_chunk(c),
        .active_workers = c->active_workers,
        .algorithm = c->algorithm,
        .store = c->store,
        .sum = c->sum,
        .reduction = c->reduction,
    };
}

bool plan_of(const bench_case *c, qc_algorithm asked, qc_plan *plan) {
    qc_call call = call_of(c);
    call.algorithm = asked;
    if (qc_plan_types(plan, case_collective(c), &call, (qc_seat){0, c->ranks}, c->workers))
        return false;
    static _Thread_local qc_setting setting; /* cached, as querying the CPU is slow in a VM */
    if (!setting.machine)
        setting = qc_setting_here(&(qc_comm_options){.window_bytes = QC_DEFAULT_WINDOW_BYTES});
    qc_plan_algorithm(plan, qc_choose_algorithm(plan, &setting, asked).algorithm);
    return true;
}

qc_kernel_job kernel_job_of(const bench_case *c) {
    const operands o = operands_of(c);
    return (qc_kernel_job){o.op->sums ? QC_KERNEL_FUSED : o.op->kernel_op, o.sources, c->workers,
                           o.input, o.output};
}

bool comm_options_of(const bench_case *c, qc_comm_options *options, problem *why) {
    const bool uses_window = case_uses_windows(c);
    memset(options, 0, sizeof *options);
    options->struct_bytes = sizeof *options;
    options->ranks = operands_of(c).ranks;
    options->workers = c->workers;
    options->window_bytes = uses_window ? QC_DEFAULT_WINDOW_BYTES : IDLE_WINDOW_BYTES;
    options->buffer_bytes = shared_bytes(c);
    options->huge_pages = c->huge_pages;
    options->isa = c->isa;
    options->spin_us = c->spin_us == SPIN_AUTO ? 0 : c->spin_us ? c->spin_us : QC_SPIN_NEVER;
    if (!uses_window) return true;
    const qc_call call = call_of(c);
    return qc_size_options(options, protocol_of(c), case_collective(c), &call) == QC_OK ||
           fail(why, "%s", qc_last_error());
}

size_t rank_memory_bytes(const bench_case *c) {
    qc_comm_options options;
    comm_options_of(c, &options, &(problem){0});
    /* MPI's reductions allocate temporaries as large as the message. */
    const size_t temporaries = impls[c->impl].is_mpi ? 2 * c->elements * sizeof(float) : 0;
    /* A user's kernel is first tested on a second set of buffers, between guard pages. */
    const size_t trial = impls[c->impl].is_contained ? arena_bytes(c) : 0;
    const size_t page = c->huge_pages ? qc_huge_page_bytes() : 1;
    const size_t window =
        options.window_bytes * (size_t)c->workers + QC_SHORT_RING_BYTES + options.buffer_bytes;
    return qc_round_up(arena_bytes(c), page) + qc_round_up(window, page) + temporaries + trial +
           RANK_OVERHEAD_BYTES;
}
