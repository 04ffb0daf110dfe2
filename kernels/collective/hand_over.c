/* Hand-over: each pair of ranks shares slots that change hands. A rank fetches what its peer left
 * in a slot for writing, and leaves its next message there, so a line crosses between two cores
 * once, and not once to be read and again to be taken back.
 *
 * Each slot of a ring is cut into one piece per peer. Two of the four carry parts of inputs, and
 * two carry results. Of either kind, message n of a rank goes where that rank has read its peer's
 * message n - 2. So it only ever writes what it alone holds, within a call and across calls. */
#include "collective/algorithm.h"
#include "collective/stage.h"

enum { PARTS, RESULTS };

static size_t piece_bytes(size_t slot_bytes, int ranks) {
    return slot_bytes / QC_CACHE_LINE / (size_t)(ranks - 1) * QC_CACHE_LINE;
}

/* One worker's share of a call. */
typedef struct schedule {
    qc_span chunks;
    size_t lag;           /* the steps from writing a message to reading the peer's */
    size_t result_lag;    /* the steps from the start to the first result */
    uint32_t numbers[2];  /* of the first message of each kind */
    size_t piece_bytes;
} schedule;

/* Where the sender's message of this kind and number to the receiver is. */
static uint8_t *slot_of(const qc_worker *worker, const schedule *s, int kind, size_t index,
                        int sender, int receiver) {
    const uint32_t number = s->numbers[kind] + (uint32_t)index;
    const bool changed_hands = number / QC_IN_FLIGHT % 2 && !QC_FAULT(KEEP_SLOT);
    const int host = changed_hands ? receiver : sender, guest = changed_hands ? sender : receiver;
    return qc_window_slot(&worker->comm->windows, host, worker->index,
                          (unsigned)kind * QC_IN_FLIGHT + number % QC_IN_FLIGHT) +
           (size_t)(guest - (guest > host)) * s->piece_bytes;
}

/* The elements of a rank's slice in the worker's chunk of this index, which may be out of range. */
static qc_span elements_of(const qc_plan *plan, const schedule *s, int rank, size_t index) {
    if (index >= s->chunks.count) return (qc_span){0};
    return qc_chunk_elements(&plan->partition, plan->slices > 1 ? rank : 0,
                             s->chunks.first + index);
}

static uint8_t *output_of(const qc_worker *worker, int rank, qc_span elements) {
    const qc_plan *plan = worker->plan;
    if (!elements.count) return NULL;
    return qc_output_at(worker,
                        elements.first + (plan->op.gathers ? (size_t)rank * plan->call.elements : 0));
}

static qc_source input_of(const qc_plan *plan, qc_span elements) {
    if (!plan->quantizes) return qc_input_from(plan, elements.first);
    const uint8_t *floats = plan->call.input;
    return (qc_source){floats + elements.first * qc_float_bytes(plan->call.input_type), NULL};
}

/* Offers one chunk, makes the result of an earlier one, and collects the peers' results of one
 * earlier still. A slot that is read in a step is the one that is written in it. */
static void describe_step(const qc_worker *worker, const schedule *s, size_t step, qc_exchange *x,
                      qc_exchange_peer *peers) {
    const qc_plan *plan = worker->plan;
    const int own = x->rank;
    const size_t made = step - s->result_lag, collected = made - s->lag;
    const qc_span elements = elements_of(plan, s, own, made);
    x->input = input_of(plan, elements);
    x->output = output_of(worker, own, elements);
    x->count = elements.count;

    for (int i = 0; i < x->peer_count; i++) {
        const int peer = i + (i >= own);
        const qc_span offer = x->sums && !QC_FAULT(SKIP_COPY) ? elements_of(plan, s, peer, step)
                                                              : (qc_span){0};
        const qc_span results = x->relays ? elements_of(plan, s, peer, collected) : (qc_span){0};
        peers[i] = (qc_exchange_peer){
            .part = made < s->chunks.count ? slot_of(worker, s, PARTS, made, peer, own)
                                           : slot_of(worker, s, PARTS, step, own, peer),
            .results = collected < s->chunks.count
                           ? slot_of(worker, s, RESULTS, collected, peer, own)
                           : slot_of(worker, s, RESULTS, made, own, peer),
            .offered = input_of(plan, offer),
            .collected = output_of(worker, peer, results),
            .offered_count = offer.count,
            .collected_count = results.count,
        };
    }
    qc_note_chunk(s->chunks.first + qc_min(qc_min(step, made), s->chunks.count - 1));
}

/* In place, the lines of the output have just been read, so streaming would only evict them. */
static unsigned hints_of(const qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const bool keeps_lines = !plan->call.store && plan->call.input == plan->call.output;
    return plan->output_hints & ~(keeps_lines ? QC_HINT_STREAM : 0u);
}

static bool take_steps(qc_worker *worker, const schedule *s, qc_exchange *x,
                       qc_exchange_peer *peers) {
    const size_t steps = s->chunks.count + s->result_lag + (x->relays ? s->lag : 0);
    for (size_t step = 0; step < steps; step++) {
        const bool reads = step >= s->lag, writes = step + s->lag < steps;
        const bool early = writes && QC_FAULT(EARLY_SIGNAL);
        describe_step(worker, s, step, x, peers); /* while the peers' messages are on their way */
        qc_inbox inbox;
        if (reads && !qc_await(worker, 0, &inbox)) return false;
        if (early && !qc_publish(worker, 0, 0)) return false;
        qc_access_exchange(worker->kernels, x, QC_HERE);
        if (reads) qc_release(worker);
        if (writes && !early && !qc_publish(worker, 0, 0)) return false;
        if (x->sums && x->count)
            qc_lap(worker, reduce_ns);
        else
            qc_lap(worker, copy_ns);
    }
    return true;
}

static void run(qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const qc_comm *comm = worker->comm;
    uint32_t *numbers = comm->counts[worker->index].handed_over;
    schedule s = {qc_own_chunks(worker), .numbers = {numbers[PARTS], numbers[RESULTS]},
                  .piece_bytes = piece_bytes(comm->windows.slot_bytes, comm->ranks)};
    if (!s.chunks.count) { /* it must still meet its peers, to be compared with their calls */
        qc_handshake(worker);
        return;
    }
    s.lag = qc_min(s.chunks.count, QC_IN_FLIGHT);
    s.result_lag = plan->op.sums ? s.lag : 0;

    qc_exchange_peer peers[QC_MAX_RANKS];
    qc_exchange x = {
        .sent = plan->sent,
        .input_type = plan->call.input_type,
        .output_type = plan->call.output_type,
        .quantizes = plan->quantizes,
        .sums = plan->op.sums,
        .relays = qc_plan_relays(plan),
        .hints = hints_of(worker),
        .scales_offset =
            qc_part_scales_offset(&plan->sent, qc_chunk_elements(&plan->partition, 0, 0).count),
        .rank = comm->rank,
        .peer_count = comm->ranks - 1,
        .peers = peers,
    };
    if (take_steps(worker, &s, &x, peers) && !QC_FAULT(FORGET_TURN)) {
        numbers[PARTS] += x.sums ? (uint32_t)s.chunks.count : 0;
        numbers[RESULTS] += x.relays ? (uint32_t)s.chunks.count : 0;
    }
    qc_access_fence(x.hints, QC_HERE);
}

/* The kernels load scales in whole vectors, so a line is left spare. */
static size_t slot_bytes(const qc_plan *plan, size_t elements) {
    const size_t part = qc_part_bytes(&plan->sent, elements) + QC_CACHE_LINE;
    const size_t results = qc_plan_relays(plan) ? qc_float_bytes(plan->call.output_type) : 0;
    return (size_t)(plan->ranks - 1) * qc_whole_lines(qc_max(part, elements * results));
}

static size_t longest_chunk(const qc_plan *plan, size_t bytes) {
    const size_t piece = piece_bytes(bytes, plan->ranks);
    const size_t part = qc_longest_part(&plan->sent, piece - qc_min(piece, QC_CACHE_LINE));
    const size_t results = piece / qc_float_bytes(plan->call.output_type);
    return qc_plan_relays(plan) ? qc_min(part, results - results % plan->sent.group) : part;
}

const qc_algorithm_code qc_hand_over = {run, slot_bytes, longest_chunk};
