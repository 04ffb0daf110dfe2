/* Hand-over: each pair of ranks shares slots that change hands. A rank fetches what its peer left
 * in a slot for writing, and leaves its next message there, so a line crosses between two cores
 * once, and not once to be read and again to be taken back.
 *
 * Each slot of a ring is cut into one piece per peer. Two of the four slots take turns to carry
 * parts of inputs, and two to carry results. For each slot, a pair of ranks has a piece in either's
 * window, and a rank writes to the one that it last read. So it only ever writes what it alone
 * holds, within a call and across calls. */
#include <alloca.h>

#include "collective/algorithms/algorithm.h"
#include "collective/stage.h"
#include "simd/tables.h"

enum { PARTS, RESULTS };

/* Elements. In a longer call, a peer polls the flag's line away again before it is written. */
enum { MOST_WITH_EARLY_FLAG = 4096 };

/* Elements. A shorter chunk loses most of what a hand-over gains. */
enum { LEAST_USEFUL_CHUNK = 4096 };

static size_t piece_bytes(size_t slot_bytes, int ranks) {
    return slot_bytes / QC_CACHE_LINE / (size_t)(ranks - 1) * QC_CACHE_LINE;
}

/* One worker's share of a call. Chunks are counted from its first. The index of a chunk that lags
 * behind the start wraps around, and is then out of range like one past the end. */
typedef struct schedule {
    qc_span chunks;
    size_t lag;        /* the steps from writing a message to reading the peer's */
    size_t result_lag; /* the steps from the start to the first result */
    unsigned swapped;  /* as in qc_message_counts, when the call began */
    size_t slot_stride;
    const struct peer_view *views;
} schedule;

typedef struct peer_view {
    int rank;
    uint8_t *pieces[2]; /* of the first slot: in this rank's window, and in the peer's */
} peer_view;

SPECIALISED peer_view view_of(const qc_worker *worker, int ranks, int peer) {
    const qc_windows *windows = &worker->comm->windows;
    const int own = windows->rank;
    const size_t bytes = piece_bytes(windows->slot_bytes, ranks);
    return (peer_view){
        peer,
        {qc_window_slot(windows, own, worker->index, 0) + (peer - (peer > own)) * bytes,
         qc_window_slot(windows, peer, worker->index, 0) + (own - (own > peer)) * bytes}};
}

static unsigned slot_number(int kind, size_t chunk) {
    return (unsigned)kind * QC_IN_FLIGHT + chunk % QC_IN_FLIGHT;
}

/* The piece in which the peer's message of this kind about a chunk is, or else this rank's. */
static uint8_t *piece_of(const schedule *s, const peer_view *peer, int kind, size_t chunk,
                         bool is_own) {
    const unsigned slot = slot_number(kind, chunk);
    const bool swapped = ((s->swapped >> slot) + chunk / QC_IN_FLIGHT) % 2 && !QC_FAULT(KEEP_SLOT);
    return peer->pieces[swapped == is_own] + slot * s->slot_stride;
}

/* Which slots' pieces have changed hands after so many messages of a kind. */
static unsigned swaps_of(int kind, size_t chunks) {
    unsigned swaps = 0;
    for (size_t first = 0; first < QC_IN_FLIGHT; first++)
        swaps |= (chunks + QC_IN_FLIGHT - 1 - first) / QC_IN_FLIGHT % 2 << slot_number(kind, first);
    return swaps;
}

static qc_span elements_of(const qc_plan *plan, const schedule *s, int rank, size_t chunk) {
    return qc_chunk_elements(&plan->partition, plan->slices > 1 ? rank : 0,
                             s->chunks.first + chunk);
}

/* Whether a rank sends its peers a result: its slice of the sum, or in an all-gather its input. */
static bool sends_results(const qc_plan *plan) {
    return plan->relays || !plan->op->sums;
}

/* Where a rank's result goes in this rank's output. */
static uint8_t *output_of(const qc_worker *worker, int rank, qc_span elements) {
    const size_t first = worker->plan->gets_sum ? 0 : qc_part_from(worker, rank).output_first;
    return qc_output_at(worker, first + elements.first);
}

static qc_source input_of(const qc_plan *plan, qc_span elements) {
    if (!qc_is_float(plan->call.input_type)) return qc_input_from(plan, elements.first);
    const uint8_t *floats = plan->call.input;
    return (qc_source){floats + elements.first * qc_float_bytes(plan->call.input_type), NULL};
}

/* Offers one chunk, makes the result of an earlier one, and collects the peers' results of one
 * earlier still. Where a step both reads and writes a kind of message, both are the same piece. */
SPECIALISED void describe_step(const qc_worker *worker, const schedule *s, size_t step,
                               qc_exchange *x, qc_exchange_peer *peers) {
    const qc_plan *plan = worker->plan;
    const size_t made = step - s->result_lag, collected = made - s->lag;
    const bool offers = x->sums && step < s->chunks.count && !QC_FAULT(SKIP_COPY);
    const bool makes = made < s->chunks.count, collects = x->relays && collected < s->chunks.count;
    x->count = 0;
    if (makes) {
        const qc_span elements = elements_of(plan, s, x->rank, made);
        x->input = input_of(plan, elements);
        x->output = output_of(worker, x->rank, elements);
        x->count = elements.count;
    }
    for (int i = 0; i < x->peer_count; i++) {
        const peer_view *view = &s->views[i];
        qc_exchange_peer peer = {.part = piece_of(s, view, PARTS, makes ? made : step, !makes)};
        if (x->relays)
            peer.results = piece_of(s, view, RESULTS, collects ? collected : made, !collects);
        if (offers) {
            const qc_span elements = elements_of(plan, s, view->rank, step);
            peer.offered = input_of(plan, elements);
            peer.offered_count = elements.count;
        }
        if (collects) {
            const qc_span elements = elements_of(plan, s, view->rank, collected);
            peer.collected = output_of(worker, view->rank, elements);
            peer.collected_count = elements.count;
        }
        peers[i] = peer;
    }
    qc_note_chunk(s->chunks.first + qc_min(qc_min(step, made), s->chunks.count - 1));
}

/* In place, the lines of the output have just been read. They need no fetching, and streaming
 * would only evict them. */
static unsigned hints_of(const qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    if (plan->call.input != plan->call.output || !plan->gets_sum) return plan->output_hints;
    return plan->output_hints & ~(QC_HINT_PREFETCH | (plan->call.store ? 0u : QC_HINT_STREAM));
}

SPECIALISED bool take_steps(qc_worker *worker, const schedule *s, qc_exchange *x,
                            qc_exchange_peer *peers) {
    const size_t steps = s->chunks.count + s->result_lag + (x->relays ? s->lag : 0);
    for (size_t step = 0; step < steps; step++) {
        const bool reads = step >= s->lag, writes = step + s->lag < steps;
        const bool early = writes && QC_FAULT(EARLY_SIGNAL);
        describe_step(worker, s, step, x, peers); /* while the peers' messages are on their way */
        /* Past the first message, a peer that keeps pace has long since written these lines. */
        const bool is_due = step > s->lag && s->lag > 1;
        if (is_due) qc_start_exchange(worker->kernels, x);
        if (reads && !qc_await_flags(worker)) return false;
        if (reads && !is_due) qc_start_exchange(worker->kernels, x);
        if (early) qc_publish_flag(worker);
        qc_access_exchange(worker->kernels, x, QC_HERE);
        if (reads) qc_release(worker);
        if (writes && !early) qc_publish_flag(worker);
        if (x->sums && x->count)
            qc_lap(worker, reduce_ns);
        else
            qc_lap(worker, copy_ns);
    }
    return true;
}

/* Slots are a power of two apart, or nearly. Two ranks use little of theirs, and move them into
 * different sets of L2 and different quarters of a page. A load that has the page offset of a
 * recent store waits for it, so with five buffers in a loop all keep clear of the offset of large
 * tensors. With one round it is the copy that counts, which is fastest at that very offset. */
SPECIALISED void spread_pieces(schedule *s, peer_view *view, size_t chunk_elements, bool relays) {
    enum { PAGE = 4096, SKEW = 8 * PAGE + PAGE / 4, CLEARANCE = 10 * QC_CACHE_LINE };
    if (chunk_elements * sizeof(float) + (size_t)QC_RING_SLOTS * (SKEW + PAGE) > s->slot_stride)
        return;
    s->slot_stride = qc_round_up(s->slot_stride, PAGE) + SKEW;
    for (int i = 0; i < 2; i++)
        view->pieces[i] += -(uintptr_t)view->pieces[i] % PAGE + (relays ? CLEARANCE : 0);
}

SPECIALISED void run_as(qc_worker *worker, qc_span chunks, int ranks, bool sums, bool relays) {
    const qc_plan *plan = worker->plan;
    const qc_comm *comm = worker->comm;
    uint8_t *swapped = &comm->counts[worker->index].swapped;
    schedule s = {chunks, .swapped = *swapped, .slot_stride = comm->windows.slot_bytes};
    if (!s.chunks.count) { /* it must still meet its peers, to be compared with their calls */
        qc_handshake(worker);
        return;
    }
    s.lag = qc_min(s.chunks.count, QC_IN_FLIGHT);
    s.result_lag = sums ? s.lag : 0;

    qc_exchange_peer *peers = alloca((size_t)ranks * sizeof *peers); /* stacks may be small */
    peer_view *views = alloca((size_t)ranks * sizeof *views);
    for (int i = 0; i < ranks - 1; i++)
        views[i] = view_of(worker, ranks, i + (i >= comm->rank));
    s.views = views;
    if (ranks == 2) spread_pieces(&s, views, plan->tuning.chunk_elements, relays);
    qc_exchange x = {
        .sent = plan->sent,
        .input_type = plan->call.input_type,
        .output_type = plan->call.output_type,
        .averages = plan->divisor > 1,
        .quantizes = plan->quantizes,
        .sums = sums,
        .relays = relays,
        .prefetches_input = comm->setting.machine->prefetches_input,
        .hints = hints_of(worker),
        .stage_hints = plan->stage_hints & ~QC_HINT_STREAM,
        .scales_offset =
            qc_part_scales_offset(&plan->sent, qc_chunk_elements(&plan->partition, 0, 0).count),
        .rank = comm->rank,
        .peer_count = ranks - 1,
        .peers = peers,
    };
    if (take_steps(worker, &s, &x, peers) && !QC_FAULT(FORGET_TURN))
        *swapped ^= (x.sums ? swaps_of(PARTS, s.chunks.count) : 0) |
                    (x.relays ? swaps_of(RESULTS, s.chunks.count) : 0);
    qc_access_fence(x.hints, QC_HERE);
}

static void run(qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const qc_span chunks = qc_own_chunks(worker);
    const bool relays = sends_results(plan);
    if (plan->call.elements <= MOST_WITH_EARLY_FLAG) qc_take_flag(worker);
    /* A call for one token is short enough for this file to show in its time, so it gets a copy
     * with constants. */
    if (plan->job.ranks == 2 && chunks.count == 1 && !relays)
        run_as(worker, (qc_span){chunks.first, 1}, 2, true, false);
    else
        run_as(worker, chunks, plan->job.ranks, plan->gets_sum, relays);
}

/* The kernels load scales in whole vectors, so a line is left spare. */
static size_t slot_bytes(const qc_plan *plan, size_t elements) {
    const size_t part = qc_part_bytes(&plan->sent, elements) + QC_CACHE_LINE;
    const size_t results = sends_results(plan) ? qc_float_bytes(plan->call.output_type) : 0;
    return (size_t)(plan->job.ranks - 1) * qc_whole_lines(qc_max(part, elements * results));
}

static size_t longest_chunk(const qc_plan *plan, size_t bytes) {
    const size_t piece = piece_bytes(bytes, plan->job.ranks);
    const size_t part = qc_longest_part(&plan->sent, piece - qc_min(piece, QC_CACHE_LINE));
    const size_t results = piece / qc_float_bytes(plan->call.output_type);
    return sends_results(plan) ? qc_min(part, results - results % plan->sent.group) : part;
}

/* Two ranks can hand each other their whole input, which saves a round and doubles the arithmetic.
 * Codes are then also fewer bytes than half of them and half of the sums. */
static bool prefers_one_round(const qc_job *job, size_t elements) {
    if (job->ranks > 2) return false;
    if (!qc_is_float(job->input_type)) return true;
    if (job->sent == (qc_encoding)job->input_type) return elements <= 16 << 10;
    return elements <= (job->sent == QC_INT8_PT ? 8 << 10 : 2 << 10); /* it quantizes fastest */
}

static int slices(const qc_plan *plan) {
    const bool relays = plan->op->sums && !prefers_one_round(&plan->job, plan->call.elements);
    return plan->scatters || relays ? plan->job.ranks : 1;
}

static size_t auto_chunk(const qc_plan *plan, const qc_setting *setting, size_t share) {
    /* Half of a message, since a step may send both parts and results. */
    size_t chunk = longest_chunk(plan, qc_auto_message_bytes(setting) / 2);
    /* A power of two, so that the chunks that a step works on lie alike within their pages. */
    chunk = (size_t)1 << (63 - __builtin_clzl(chunk + chunk / 4 + 1));
    /* Two chunks are offered before any line moves, and should be half of the call at most. */
    if (share > chunk) chunk = qc_min(chunk, qc_divide_up(share, 4));
    return qc_max(qc_round_up(chunk, QC_AUTO_CHUNK_UNIT), LEAST_USEFUL_CHUNK);
}

/* The ranks must share a host, and the pieces of slots must hold the call's chunk or else a useful
 * one. A call that names the hand-over gets it regardless, and an error if there is no room. */
static bool can_run(const qc_plan *plan, const qc_setting *setting) {
    const qc_call *call = &plan->call;
    if (setting->spans_hosts) return false;
    if (call->algorithm == QC_ALGORITHM_HAND_OVER) return true;
    qc_plan tried = *plan;
    qc_plan_algorithm(&tried, QC_ALGORITHM_HAND_OVER);
    const size_t chunk = qc_min(call->chunk_elements ? call->chunk_elements : LEAST_USEFUL_CHUNK,
                                qc_divide_up(call->elements, (size_t)tried.slices));
    return qc_round_up(qc_max(chunk, 1), qc_slice_unit(&tried)) <=
           longest_chunk(&tried, setting->slot_bytes);
}

const qc_algorithm_info qc_hand_over = {
    .ops = QC_OP_BIT(QC_ALL_REDUCE) | QC_OP_BIT(QC_REDUCE_SCATTER) | QC_OP_BIT(QC_ALL_GATHER),
    .can_run = can_run,
    .slices = slices,
    .run = run,
    .slot_bytes = slot_bytes,
    .longest_chunk = longest_chunk,
    .auto_chunk = auto_chunk,
    .shares_slots = true,
};
