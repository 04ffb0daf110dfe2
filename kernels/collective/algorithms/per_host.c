/* The algorithm for QC_SUM_PER_HOST: each host sums its own ranks, and only that sum crosses the
 * network.
 *
 * The tensor has a slice for each rank, its owner. On each host one rank, the delegate, sums a
 * given slice. On the owner's host the delegate is the owner, and other hosts assign delegates
 * round-robin. Each chunk passes through the stages below. They form a pipeline: one step runs
 * every stage, each on a different chunk.
 *
 *   offer    the host's other ranks write their input to shared memory for the delegate
 *   send     the delegate sums the host's inputs, quantizes the sum, and sends it to be finished
 *   finish   the owner adds up the hosts' sums; in an all-reduce on two hosts, both delegates do
 *   return   in an all-reduce on three or more hosts, the other delegates get the owner's result
 *   collect  in an all-reduce, the host's other ranks copy the result from the delegate
 *
 * A slot has one cell for each slice. The delegate's cell holds the host's sum as it was sent,
 * followed by a result. Any other rank's cell holds that rank's input. After the cells comes
 * scratch space for one chunk of fp32. */
#include "collective/algorithms/algorithm.h"
#include "collective/stage.h"

/* How far each stage runs behind `offer`, in units of schedule.lag steps. */
enum { SEND = 1, FINISH = 2, RETURN = 3 };

typedef struct schedule {
    qc_worker *worker;
    const qc_link *link;
    int host;
    qc_span chunks;
    size_t lag;   /* the steps from writing a message to reading the peers' */
    bool returns; /* whether the `return` stage runs */
    bool shares;  /* there are other ranks on this host, and they need the results */
    size_t cell_bytes, result_offset;
    int delegates[QC_MAX_RANKS]; /* this host's delegate for each slice */
    qc_rank_set partners;        /* the remote ranks that this one exchanges sums with */

    /* The remaining fields are for the current step. In a step, this rank sends each partner at
     * most one packet of sums. The data in a packet is ordered by stage, and within a stage by
     * slice. */
    size_t step;
    uint8_t *slot;
    qc_inbox inbox; /* each local rank's slot, and the unread part of each partner's packet */
    size_t packet_bytes[QC_MAX_RANKS];
} schedule;

static size_t part_bytes(const qc_coding *coding, size_t elements) {
    return qc_whole_lines(qc_part_bytes(coding, elements));
}

static qc_source part_at(const qc_coding *coding, const uint8_t *part, size_t elements) {
    return (qc_source){part, part + qc_part_scales_offset(coding, elements)};
}

static size_t cell_bytes(const qc_plan *plan, size_t elements) {
    const size_t result = plan->op->scatters ? 0 : elements * plan->element_bytes;
    return qc_max(part_bytes(&plan->sent, elements),
                  part_bytes(&plan->crossing, elements) + qc_whole_lines(result));
}

/* Returns the delegate on `host` for one slice. `place` is the index of the slice's owner in
 * link->by_host, which lists all ranks, host after host. */
static int delegate_on(const qc_link *link, int host, int place) {
    const int start = link->host_starts[host], count = link->host_ranks[host];
    return link->by_host[start + ((place - start) % count + count) % count];
}

static bool finishes(const schedule *s, int host, int slice) {
    return host == s->link->host_of[slice] || !(s->returns || s->worker->plan->op->scatters);
}

/* Returns the elements of a slice that `stage` works on in this step; there may be none. */
static qc_span elements_at(const schedule *s, int stage, int slice) {
    const size_t chunk = s->step - (size_t)stage * s->lag; /* huge until the stage starts */
    if (chunk >= s->chunks.count) return (qc_span){0};
    qc_note_chunk(s->chunks.first + chunk);
    return qc_sent_chunk(s->worker->plan, slice, s->chunks.first + chunk);
}

static uint8_t *cell_of(const schedule *s, int slice) {
    return s->slot + (size_t)slice * s->cell_bytes;
}

static const uint8_t *cell_from(const schedule *s, int rank, int slice) {
    return s->inbox.parts[rank] + (size_t)slice * s->cell_bytes;
}

static void append(schedule *s, int rank, const uint8_t *part, size_t elements) {
    const qc_coding *crossing = &s->worker->plan->crossing;
    uint8_t *to = qc_claim_packet(s->worker, rank) + s->packet_bytes[rank];
    const size_t scales = qc_part_scales_offset(crossing, elements);
    qc_access_copy(s->worker->kernels, to, part, qc_data_bytes(crossing->encoding, elements), 0,
                   QC_HERE);
    qc_access_copy(s->worker->kernels, to + scales, part + scales,
                   qc_scale_bytes(crossing->encoding, crossing->group, elements), 0, QC_HERE);
    s->packet_bytes[rank] += part_bytes(crossing, elements);
}

static qc_source take(schedule *s, int rank, size_t elements) {
    const qc_coding *crossing = &s->worker->plan->crossing;
    const uint8_t *part = s->inbox.parts[rank];
    s->inbox.parts[rank] += part_bytes(crossing, elements);
    return part_at(crossing, part, elements);
}

/* Sums `sources` and writes the sum to `part`, in the encoding that crosses the network. */
static void encode_sum(const schedule *s, uint8_t *part, const qc_coding *coding,
                       const qc_source *sources, int count, size_t elements) {
    const qc_plan *plan = s->worker->plan;
    const qc_kernels *kernels = s->worker->kernels;
    const bool quantizes = plan->call.format.codes;
    uint8_t *sums = quantizes ? cell_of(s, plan->job.ranks) : part;
    qc_access_reduce(kernels, coding, sums, quantizes ? QC_FP32 : (qc_type)plan->crossing.encoding,
                     sources, count, qc_sum_over(1), elements, QC_HINT_PREFETCH, QC_HERE);
    if (quantizes)
        qc_access_stage(kernels, &plan->crossing, part,
                        part + qc_part_scales_offset(&plan->crossing, elements),
                        (qc_source){sums, NULL}, QC_FP32, elements, 0, QC_HERE);
}

static void copy_result(const schedule *s, const uint8_t *cell, qc_span elements) {
    const qc_plan *plan = s->worker->plan;
    qc_access_copy(s->worker->kernels, qc_output_at(s->worker, elements.first),
                   cell + s->result_offset, elements.count * plan->element_bytes,
                   plan->output_hints, QC_HERE);
}

/* Adds up sums that have crossed the network. The result goes to the output, and also to shared
 * memory if other ranks of this host need it. */
static void deliver(const schedule *s, int slice, qc_span elements, const qc_source *parts,
                    int count) {
    const qc_plan *plan = s->worker->plan;
    uint8_t *to =
        s->shares ? cell_of(s, slice) + s->result_offset : qc_output_at(s->worker, elements.first);
    qc_access_reduce(s->worker->kernels, &plan->crossing, to, plan->call.output_type, parts, count,
                     plan->formula, elements.count, s->shares ? 0 : plan->output_hints, QC_HERE);
    if (s->shares) copy_result(s, cell_of(s, slice), elements);
}

/* ---- The stages. `place` is the index of the slice's owner in link->by_host. ---- */

typedef void stage_fn(schedule *s, int slice, int place);

static void offer(schedule *s, int slice, int place) {
    (void)place;
    const qc_span elements = elements_at(s, 0, slice);
    uint8_t *cell = cell_of(s, slice);
    qc_stage(s->worker, elements, cell,
             cell + qc_part_scales_offset(&s->worker->plan->sent, elements.count));
}

static void send(schedule *s, int slice, int place) {
    const qc_plan *plan = s->worker->plan;
    const qc_link *link = s->link;
    const qc_span elements = elements_at(s, SEND, slice);
    if (!elements.count) return;
    qc_source offers[QC_MAX_RANKS];
    const int count = link->host_ranks[s->host];
    for (int i = 0; i < count; i++) {
        const int rank = link->by_host[link->host_starts[s->host] + i];
        offers[i] = rank == link->rank
                        ? qc_input_from(plan, elements.first)
                        : part_at(&plan->sent, cell_from(s, rank, slice), elements.count);
    }
    encode_sum(s, cell_of(s, slice), &plan->sent, offers, count, elements.count);
    for (int host = 0; host < link->hosts; host++)
        if (host != s->host && finishes(s, host, slice))
            append(s, delegate_on(link, host, place), cell_of(s, slice), elements.count);
}

static void finish(schedule *s, int slice, int place) {
    const qc_coding *crossing = &s->worker->plan->crossing;
    const qc_link *link = s->link;
    const qc_span elements = elements_at(s, FINISH, slice);
    if (!elements.count || !finishes(s, s->host, slice)) return;
    qc_source sums[QC_MAX_RANKS];
    for (int host = 0; host < link->hosts; host++)
        sums[host] = host == s->host
                         ? part_at(crossing, cell_from(s, link->rank, slice), elements.count)
                         : take(s, delegate_on(link, host, place), elements.count);
    if (!s->returns) {
        deliver(s, slice, elements, sums, link->hosts);
        return;
    }
    /* Borrow the slice's cell as scratch space. This step's `send` stage overwrites it later. */
    uint8_t *part = cell_of(s, slice);
    encode_sum(s, part, crossing, sums, link->hosts, elements.count);
    for (int host = 0; host < link->hosts; host++)
        if (host != s->host) append(s, delegate_on(link, host, place), part, elements.count);
    const qc_source as_received = part_at(crossing, part, elements.count);
    deliver(s, slice, elements, &as_received, 1);
}

static void receive_returned(schedule *s, int slice, int place) {
    (void)place;
    const qc_span elements = elements_at(s, RETURN, slice);
    if (!elements.count || !s->returns || finishes(s, s->host, slice)) return;
    const qc_source part = take(s, slice, elements.count);
    deliver(s, slice, elements, &part, 1);
}

static void collect(schedule *s, int slice, int place) {
    (void)place;
    const int made = finishes(s, s->host, slice) ? FINISH : RETURN;
    const qc_span elements = elements_at(s, QC_FAULT(EARLY_COLLECT) ? made : made + 1, slice);
    if (elements.count) copy_result(s, cell_from(s, s->delegates[slice], slice), elements);
}

/* Runs a stage on the slices that this rank sums for its host, or on the rest if !as_delegate. */
static void for_slices(schedule *s, bool as_delegate, stage_fn *stage) {
    for (int place = 0; place < s->link->ranks; place++) {
        const int slice = s->link->by_host[place];
        if ((s->delegates[slice] == s->link->rank) == as_delegate) stage(s, slice, place);
    }
}

static void find_partners(schedule *s, int slice, int place) {
    for (int host = 0; host < s->link->hosts; host++)
        if (host != s->host && (finishes(s, host, slice) || finishes(s, s->host, slice)))
            s->partners |= qc_rank_bit(delegate_on(s->link, host, place));
}

/* Runs every stage once. Step 0 also sends each remote rank an empty packet, to detect calls that
 * differ. The empty packets are awaited only after the first sums are sent, so they add no round
 * trip. */
static bool take_step(schedule *s, size_t packets, size_t messages) {
    qc_worker *worker = s->worker;
    const size_t step = s->step, lag = s->lag;
    memset(s->packet_bytes, 0, sizeof s->packet_bytes);
    if (step == 0 && !qc_send_packets(worker, s->link->remotes, s->packet_bytes)) return false;
    /* Remote ranks are awaited before local ones, as packets move only while they are polled. */
    if (step - FINISH * lag < packets && !qc_await_packets(worker, s->partners, &s->inbox))
        return false;
    if (step >= lag && !qc_await_slots(worker, 0, &s->inbox)) return false;

    s->slot = qc_claim(worker);
    const bool early = step < messages && QC_FAULT(EARLY_SIGNAL);
    if (early) qc_publish_flag(worker);
    for_slices(s, true, receive_returned);
    for_slices(s, true, finish);
    for_slices(s, true, send);
    if (step - SEND * lag < packets && !qc_send_packets(worker, s->partners, s->packet_bytes))
        return false;
    qc_lap(worker, reduce_ns);

    for_slices(s, false, offer);
    if (s->shares) for_slices(s, false, collect);
    qc_access_fence(worker->plan->stage_hints, QC_HERE);
    if (step >= lag) qc_release(worker);
    if (step < messages && !early) qc_publish_flag(worker);
    qc_lap(worker, copy_ns);
    return step != SEND * lag || qc_await_packets(worker, s->link->remotes, &s->inbox);
}

static void run(qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const qc_link *link = worker->comm->link;
    schedule s = {worker, link, link->host_of[link->rank], .chunks = qc_own_chunks(worker)};
    if (!s.chunks.count) { /* A worker with no chunks must still detect calls that differ. */
        qc_handshake(worker);
        return;
    }
    const size_t longest = qc_longest_in_chunk(plan, 0);
    s.lag = qc_min(s.chunks.count, QC_IN_FLIGHT);
    s.returns = link->hosts > 2 && !plan->op->scatters;
    s.shares = link->host_ranks[s.host] > 1 && !plan->op->scatters;
    s.cell_bytes = cell_bytes(plan, longest);
    s.result_offset = part_bytes(&plan->crossing, longest);
    for (int place = 0; place < link->ranks; place++)
        s.delegates[link->by_host[place]] = delegate_on(link, s.host, place);
    for_slices(&s, true, find_partners);

    const size_t last_stage = (s.returns ? RETURN : FINISH) + s.shares;
    const size_t steps = s.chunks.count + last_stage * s.lag;
    const size_t packets = s.chunks.count + (s.returns ? s.lag : 0);
    while (s.step < steps && take_step(&s, packets, steps - s.lag))
        s.step++;
    qc_access_fence(plan->output_hints, QC_HERE);
}

static size_t slot_bytes(const qc_plan *plan, size_t elements) {
    return (size_t)plan->job.ranks * cell_bytes(plan, elements) + elements * sizeof(float);
}

static size_t longest_chunk(const qc_plan *plan, size_t bytes) {
    /* Apart from padding, a slot's size is proportional to its chunk. So subtract the most padding
     * that the cells can need, and divide the rest by the bytes per element. That ratio is taken
     * from a chunk of ELEMENTS elements, which needs no padding. */
    enum { ELEMENTS = QC_CACHE_LINE * QC_MAX_GROUP, PADDING = 3 * QC_CACHE_LINE };
    const size_t room = bytes - qc_min(bytes, (size_t)plan->job.ranks * PADDING);
    const size_t elements = room * ELEMENTS / slot_bytes(plan, ELEMENTS);
    return elements - elements % plan->sent.group;
}

static size_t auto_chunk(const qc_plan *plan, const qc_setting *setting, size_t share) {
    /* The network is idle while the first chunk is summed and while the last is finished, which
     * favours many small chunks. But each step costs system calls and packet headers, so a chunk
     * also has a least size. */
    enum { STEPS = 16, LEAST_STEP_ELEMENTS = 64 << 10, LEAST_CHUNK = 8 << 10 };
    const size_t least = qc_max(LEAST_STEP_ELEMENTS / (size_t)plan->job.ranks, LEAST_CHUNK);
    const size_t chunk = qc_max(share / STEPS, least);
    /* Over TCP, Open MPI sends a packet of up to 64 KiB at once. For a longer packet it first waits
     * for the receiver's reply, which leaves the network idle. A packet can hold two chunks (from
     * `send` and from `finish`), so a chunk is limited to half of EAGER_BYTES. */
    enum { EAGER_BYTES = 62 << 10 };
    if (setting->fills_slots) return chunk;
    return qc_min(chunk, qc_longest_part(&plan->crossing, EAGER_BYTES / 2));
}

static bool can_run(const qc_plan *plan, const qc_setting *setting) {
    return setting->spans_hosts && plan->sums_per_host;
}

const qc_algorithm_info qc_per_host = {
    .ops = QC_OP_BIT(QC_ALL_REDUCE) | QC_OP_BIT(QC_REDUCE_SCATTER),
    .can_run = can_run,
    .slices = qc_slice_per_rank,
    .run = run,
    .slot_bytes = slot_bytes,
    .longest_chunk = longest_chunk,
    .auto_chunk = auto_chunk,
};
