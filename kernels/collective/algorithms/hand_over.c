/* Hand-over: each pair of ranks shares slots that change hands (transport/pairs.h), so that a cache
 * line moves between two cores only once per message. A call runs as a series of steps. This file
 * works out the addresses that each step reads and writes, and simd/hand_over.c moves the data. */
#include <alloca.h>

#include "collective/algorithms/algorithm.h"
#include "collective/stage.h"
#include "simd/tables.h"
#include "transport/pairs.h"

/* A rank sets a flag to tell its peers that a message is ready. A call of up to this many elements
 * starts by prefetching that flag for writing. In a longer call the prefetch is useless: a polling
 * peer would pull the cache line back before the flag is set. */
enum { MOST_WITH_EARLY_FLAG = 4096 };

/* With chunks of fewer elements than this, a hand-over loses most of its speed advantage. */
enum { LEAST_USEFUL_CHUNK = 4096 };

enum { MEMCPY_CHUNK_BYTES = 128 << 10 };

/* One worker's part of a call. Step `number` sends the worker's chunk `number`, and reads the
 * peers' chunk `number - lag`. In the first steps that unsigned difference wraps around, so the
 * test `< chunks.count` rejects both the steps that are too early and those that are too late. */
typedef struct schedule {
    qc_span chunks;
    size_t lag; /* the steps from writing a message to reading the peer's */
    qc_pairs pairs;
} schedule;

/* Fills in the addresses for step `number` of a sum. The step sends chunk `number` of the input,
 * and sums chunk `number - lag`. If each rank sums only a slice (step->relays), the step also
 * copies the peers' sums of chunk `number - 2 * lag` to the output. In the slots, outgoing input
 * overwrites the input just read, and outgoing sums overwrite the sums just read. */
SPECIALISED void describe_sum(const qc_worker *worker, const schedule *s, size_t number,
                              qc_hand_over_step *step, qc_step_slots *slots) {
    const qc_plan *plan = worker->plan;
    const size_t made = number - s->lag, collected = made - s->lag;
    const bool offers = number < s->chunks.count && !QC_FAULT(SKIP_COPY);
    const bool makes = made < s->chunks.count;
    const bool collects = step->relays && collected < s->chunks.count;
    step->count = 0;
    if (makes) {
        const qc_span elements = qc_own_elements(worker, s->chunks.first + made);
        step->input = qc_input_from(plan, elements.first);
        step->output = qc_output_at(worker, elements.first);
        step->count = elements.count;
    }
    for (int i = 0; i < step->slot_count; i++) {
        const int peer = s->pairs.with[i].peer;
        qc_step_slots next = {0};
        next.part = qc_piece(&s->pairs, i, QC_PARTS, makes ? made : number, !makes);
        if (step->relays)
            next.results =
                qc_piece(&s->pairs, i, QC_RESULTS, collects ? collected : made, !collects);
        if (offers) {
            const qc_span elements = qc_sent_chunk(plan, peer, s->chunks.first + number);
            next.offered = qc_input_from(plan, elements.first);
            next.offered_count = elements.count;
        }
        if (collects) {
            const qc_span elements = qc_sent_chunk(plan, peer, s->chunks.first + collected);
            next.collected = qc_output_at(worker, elements.first);
            next.collected_count = elements.count;
        }
        slots[i] = next;
    }
    const qc_machine *machine = worker->comm->setting.machine;
    step->lead = makes && offers ? machine->busy_lead : machine->lead;
    qc_note_chunk(s->chunks.first + qc_min(qc_min(number, made), s->chunks.count - 1));
}

/* Fills in the addresses for step `number` of an op that only moves data. The step sends chunk
 * `number`, and receives chunk `number - lag`. This rank's own part is copied along with the
 * received chunk, to fill the time spent waiting for the peers' cache lines. */
SPECIALISED void describe_move(const qc_worker *worker, const schedule *s, size_t number,
                               qc_hand_over_step *step, qc_step_slots *slots) {
    const qc_plan *plan = worker->plan;
    const size_t collected = number - s->lag, bytes = plan->element_bytes;
    const bool offers = number < s->chunks.count && !QC_FAULT(SKIP_COPY);
    const bool collects = collected < s->chunks.count;
    step->count = 0;
    if (collects) {
        const size_t chunk = s->chunks.first + collected;
        const qc_span own = qc_received_chunk(plan, worker->comm->rank, chunk);
        step->input = qc_input_from(plan, qc_own_elements(worker, chunk).first);
        step->output = qc_output_at(worker, own.first);
        step->count = step->output == step->input.data ? 0 : own.count * bytes;
    }
    for (int i = 0; i < step->slot_count; i++) {
        const int peer = s->pairs.with[i].peer;
        uint8_t *piece = qc_piece(&s->pairs, i, QC_PARTS, collects ? collected : number, !collects);
        qc_step_slots next = {.part = piece, .results = piece};
        if (offers) {
            const qc_span elements = qc_sent_chunk(plan, peer, s->chunks.first + number);
            next.offered = qc_input_from(plan, elements.first);
            next.offered_count = elements.count * bytes;
        }
        if (collects) {
            const qc_span elements = qc_received_chunk(plan, peer, s->chunks.first + collected);
            next.collected = qc_output_at(worker, elements.first);
            next.collected_count = elements.count * bytes;
        }
        slots[i] = next;
    }
    step->lead = worker->comm->setting.machine->moved_lead;
    qc_note_chunk(s->chunks.first + qc_min(qc_min(number, collected), s->chunks.count - 1));
}

/* Returns the prefetch and store hints for the output. An in-place sum has just read the output's
 * cache lines, so it does not prefetch them. Streaming stores would only evict those lines, so it
 * uses them only if the call asks for them. */
static unsigned hints_of(const qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    if (plan->call.input != plan->call.output || !plan->op->sums) return plan->output_hints;
    return plan->output_hints & ~(QC_HINT_PREFETCH | (plan->call.store ? 0u : QC_HINT_STREAM));
}

SPECIALISED bool take_steps(qc_worker *worker, const schedule *s, qc_hand_over_step *step,
                            qc_step_slots *slots) {
    const size_t steps = s->chunks.count + s->lag + (step->relays ? s->lag : 0);
    /* Copied to a local, since the compiler would reload step->sums after each function call. */
    const bool sums = step->sums;
    for (size_t number = 0; number < steps; number++) {
        const bool reads = number >= s->lag, writes = number + s->lag < steps;
        const bool early = writes && QC_FAULT(EARLY_SIGNAL);
        /* The addresses are worked out before the wait, while the peers' messages travel. */
        if (sums)
            describe_sum(worker, s, number, step, slots);
        else
            describe_move(worker, s, number, step, slots);
        /* After the first message, a peer that keeps pace has usually written its data already. So
         * the data is prefetched before waiting for the peer's flag, not after. */
        const bool is_due = number > s->lag && s->lag > 1;
        if (is_due) qc_prefetch_step(step);
        if (reads && !qc_await_flags(worker)) return false;
        if (reads && !is_due) qc_prefetch_step(step);
        if (early) qc_publish_flag(worker);
        qc_access_step(worker->kernels, step, QC_HERE);
        if (reads) qc_release(worker);
        if (writes && !early) qc_publish_flag(worker);
        if (sums && step->count)
            qc_lap(worker, reduce_ns);
        else
            qc_lap(worker, copy_ns);
    }
    return true;
}

SPECIALISED void run_as(qc_worker *worker, qc_span chunks, int ranks, bool sums, bool relays) {
    const qc_plan *plan = worker->plan;
    const qc_comm *comm = worker->comm;
    uint8_t *swapped = &comm->counts[worker->index].swapped;
    if (!chunks.count) { /* a worker with no chunks must still detect calls that differ */
        qc_handshake(worker);
        return;
    }
    /* Use alloca(), since arrays of QC_MAX_RANKS entries would be too large for a small stack. */
    qc_step_slots *slots = alloca((size_t)ranks * sizeof *slots);
    qc_pair *room = alloca((size_t)ranks * sizeof *room);
    const size_t lag = qc_min(chunks.count, QC_IN_FLIGHT);
    schedule s = {chunks, lag, qc_find_pairs(&comm->windows, worker->index, ranks, *swapped, room)};
    if (ranks == 2)
        qc_spread_pieces(&s.pairs,
                         plan->tuning.chunk_elements * qc_max(plan->element_bytes, sizeof(float)),
                         relays);
    /* Every field is listed, or GCC would first zero the struct with a slow string instruction. */
    qc_hand_over_step step = {
        .sent = sums ? plan->sent : (qc_coding){QC_PLAIN_BYTE, QC_MIN_GROUP, QC_MX_CEIL},
        .input_type = sums ? plan->call.input_type : QC_BYTE,
        .output_type = sums ? plan->call.output_type : QC_BYTE,
        .reduction = plan->formula.reduction,
        .sums = sums,
        .relays = relays,
        .halves_tiles = comm->setting.machine->halves_tiles,
        .prefetches_input = comm->setting.machine->prefetches_input,
        .prefers_memcpy = comm->setting.machine->prefers_memcpy,
        .hints = hints_of(worker),
        .stage_hints = plan->stage_hints & ~QC_HINT_STREAM,
        .scales_offset = qc_part_scales_offset(&plan->sent, qc_longest_in_chunk(plan, 0)),
        .lead = 0,
        .input = {NULL, NULL},
        .output = NULL,
        .count = 0,
        .parts_before_input = comm->rank,
        .slot_count = ranks - 1,
        .slots = slots,
    };
    if (take_steps(worker, &s, &step, slots) && !QC_FAULT(FORGET_TURN))
        *swapped ^= qc_swaps_after(QC_PARTS, s.chunks.count) |
                    (step.relays ? qc_swaps_after(QC_RESULTS, s.chunks.count) : 0);
    qc_access_fence(step.hints, QC_HERE);
}

static void run(qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const qc_span chunks = qc_own_chunks(worker);
    if (plan->size <= MOST_WITH_EARLY_FLAG) qc_take_flag(worker);
    /* When two ranks send a single chunk, as for one token of a model, the setup is a noticeable
     * share of the time. So those cases get inlined copies of run_as() with constant arguments. */
    if (plan->job.ranks != 2 || chunks.count != 1 || plan->relays)
        run_as(worker, chunks, plan->job.ranks, plan->op->sums, plan->relays);
    else if (plan->op->sums)
        run_as(worker, (qc_span){chunks.first, 1}, 2, true, false);
    else
        run_as(worker, (qc_span){chunks.first, 1}, 2, false, false);
}

/* Returns the slot size that a chunk of `elements` needs. Each peer's input gets a spare cache
 * line, since kernels load scales in whole vectors and so may read past the last scale. */
static size_t slot_bytes(const qc_plan *plan, size_t elements) {
    const size_t part = qc_part_bytes(&plan->sent, elements) + QC_CACHE_LINE;
    const size_t results = plan->relays ? plan->element_bytes : 0;
    return (size_t)(plan->job.ranks - 1) * qc_whole_lines(qc_max(part, elements * results));
}

static size_t longest_chunk(const qc_plan *plan, size_t bytes) {
    const size_t piece = qc_piece_bytes(bytes, plan->job.ranks);
    const size_t part = qc_longest_part(&plan->sent, piece - qc_min(piece, QC_CACHE_LINE));
    const size_t results = piece / plan->element_bytes;
    return plan->relays ? qc_min(part, results - results % plan->sent.group) : part;
}

/* Returns whether two ranks should each send their whole input and sum all of it, instead of
 * summing half each. That saves a round of messages, but doubles the arithmetic. For an input of
 * codes, it also moves fewer bytes. */
static bool prefers_one_round(const qc_job *job, size_t elements) {
    return job->ranks <= 2 &&
           (qc_is_code(job->input_type) || elements <= qc_most_in_one_round(job->sent));
}

static int slices(const qc_plan *plan) {
    const bool relays = plan->op->sums && plan->pattern & QC_SENDS_ALIKE &&
                        !prefers_one_round(&plan->job, plan->size);
    return plan->op->scatters || relays ? plan->job.ranks : 1;
}

static size_t auto_chunk(const qc_plan *plan, const qc_setting *setting, size_t share) {
    if (!plan->op->sums && setting->machine->prefers_memcpy)
        return MEMCPY_CHUNK_BYTES / plan->element_bytes;
    /* One step may send both a chunk of input and a chunk of sums, so limit a chunk to half of the
     * bytes that a message should hold. */
    size_t chunk = longest_chunk(plan, qc_auto_message_bytes(setting) / 2);
    /* Round the chunk to a power of two, so that a step's buffers all start at the same offset
     * within their pages. */
    chunk = (size_t)1 << (63 - __builtin_clzl(chunk + chunk / 4 + 1));
    /* A worker writes two chunks before its peer reads any. Limit a chunk to a quarter of `share`,
     * the worker's elements in a slice, so that those two chunks are at most half of the work. */
    if (share > chunk) chunk = qc_min(chunk, qc_divide_up(share, 4));
    return qc_max(qc_round_up(chunk, QC_AUTO_CHUNK_UNIT), LEAST_USEFUL_CHUNK);
}

/* The hand-over needs a single host, and does not support QC_REDUCE_PREMUL_SUM. Its slots must also
 * hold the call's chunk, or LEAST_USEFUL_CHUNK if the call sets none. That size test is skipped if
 * the call asks for the hand-over: a chunk that does not fit then causes an error later, instead of
 * a silent change of algorithm. */
static bool can_run(const qc_plan *plan, const qc_setting *setting) {
    const qc_call *call = &plan->call;
    if (setting->spans_hosts || plan->formula.reduction == QC_REDUCE_PREMUL_SUM) return false;
    if (call->algorithm == QC_ALGORITHM_HAND_OVER) return true;
    qc_plan tried;
    memcpy(&tried, plan, offsetof(qc_plan, routes));
    qc_plan_algorithm(&tried, QC_ALGORITHM_HAND_OVER);
    const size_t chunk = qc_min(call->chunk_elements ? call->chunk_elements : LEAST_USEFUL_CHUNK,
                                qc_divide_up(plan->size, (size_t)tried.slices));
    return qc_round_up(qc_max(chunk, 1), qc_slice_unit(&tried)) <=
           longest_chunk(&tried, setting->slot_bytes);
}

const qc_algorithm_info qc_hand_over = {
    .ops = QC_ANY_OP & ~QC_OP_BIT(QC_BARRIER),
    .can_run = can_run,
    .slices = slices,
    .run = run,
    .slot_bytes = slot_bytes,
    .longest_chunk = longest_chunk,
    .auto_chunk = auto_chunk,
    .shares_slots = true,
};
