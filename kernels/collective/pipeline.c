#include "collective/stream.h"

#include "collective/stage.h"

typedef bool step_fn(qc_worker *worker, size_t chunk);

/* All parts of a message are laid out for the longest, which is that of the first slice. */
typedef struct message_shape {
    size_t scales_offset;
    size_t part_bytes;
    size_t part_stride;
} message_shape;

static message_shape shape_of(const qc_plan *plan, size_t chunk) {
    const size_t elements = qc_chunk_elements(&plan->partition, 0, chunk).count;
    const size_t part_bytes = qc_part_bytes(&plan->sent, elements);
    return (message_shape){qc_part_scales_offset(&plan->sent, elements), part_bytes,
                           plan->slices > 1 ? qc_whole_lines(part_bytes) : 0};
}

static bool needs_staging(const qc_worker *worker, int slice) {
    const qc_plan *plan = worker->plan;
    const bool peers_read =
        plan->slices > 1 ? slice != worker->comm->rank : worker->comm->ranks > 1;
    return plan->quantizes || (peers_read && !plan->zero_copy);
}

/* Publishes this chunk of every slice of the input. */
static bool offer(qc_worker *worker, size_t chunk) {
    const qc_plan *plan = worker->plan;
    const message_shape shape = shape_of(plan, chunk);
    uint8_t *part = qc_claim(worker);
    qc_note_chunk(chunk);
    const bool early = QC_FAULT(EARLY_SIGNAL);
    if (early && !qc_publish(worker, shape.part_bytes, shape.part_stride)) return false;

    for (int slice = 0; slice < plan->slices; slice++, part += shape.part_stride)
        if (needs_staging(worker, slice))
            qc_stage(worker, qc_chunk_elements(&plan->partition, slice, chunk), part,
                     part + shape.scales_offset);
    qc_access_fence(plan->stage_hints, QC_HERE);

    const bool sent = early || qc_publish(worker, shape.part_bytes, shape.part_stride);
    qc_lap(worker, copy_ns);
    return sent;
}

/* Finds what every rank offered of this rank's slice. Returns their number, or 0 on failure. */
static int await_offers(qc_worker *worker, size_t chunk, qc_span elements, qc_source *sources) {
    const qc_comm *comm = worker->comm;
    const qc_plan *plan = worker->plan;
    const message_shape shape = shape_of(plan, chunk);
    qc_inbox inbox;
    qc_note_chunk(chunk);
    if (!qc_await(worker, shape.part_stride, &inbox)) return 0;

    int rank = 0;
    for (; rank < comm->ranks; rank++) {
        const qc_envelope *envelope = inbox.envelopes[rank];
        const bool is_shared = envelope->input_offset != QC_NOT_SHARED;
        worker->reads_buffers |= is_shared;
        if (rank == comm->rank && !plan->quantizes) {
            sources[rank] = qc_input_from(plan, elements.first);
        } else if (is_shared) {
            const uint8_t *buffer = qc_window_buffer(&comm->windows, rank);
            const qc_source input = {buffer + envelope->input_offset,
                                     buffer + envelope->scales_offset};
            sources[rank] = qc_source_from(&plan->sent, input, elements.first);
        } else {
            sources[rank] = (qc_source){inbox.parts[rank], inbox.parts[rank] + shape.scales_offset};
        }
        if (rank != comm->rank) qc_prefetch_source(&plan->sent, sources[rank], elements.count);
    }
    return rank;
}

static qc_span own_elements(const qc_worker *worker, size_t chunk) {
    return qc_chunk_elements(&worker->plan->partition, qc_own_slice(worker), chunk);
}

static bool sum_into(qc_worker *worker, size_t chunk, void *sums, unsigned hints) {
    const qc_plan *plan = worker->plan;
    const qc_span elements = own_elements(worker, chunk);
    qc_source sources[QC_MAX_RANKS];
    const int ranks = await_offers(worker, chunk, elements, sources);
    if (!ranks) return false;
    qc_access_reduce(worker->kernels, &plan->sent, sums, plan->call.output_type, sources, ranks,
                     elements.count, hints, QC_HERE);
    qc_release(worker);
    qc_lap(worker, reduce_ns);
    return true;
}

static bool sum_to_output(qc_worker *worker, size_t chunk) {
    return sum_into(worker, chunk, qc_output_at(worker, own_elements(worker, chunk).first),
                    worker->plan->output_hints);
}

static bool sum_and_relay(qc_worker *worker, size_t chunk) {
    const qc_plan *plan = worker->plan;
    if (!sum_into(worker, chunk, qc_claim(worker), plan->relay_hints)) return false;
    qc_access_fence(plan->relay_hints, QC_HERE);
    return qc_publish(
        worker, own_elements(worker, chunk).count * qc_float_bytes(plan->call.output_type), 0);
}

static void copy_to_output(const qc_worker *worker, qc_span elements, const void *from) {
    const qc_plan *plan = worker->plan;
    uint8_t *to = qc_output_at(worker, elements.first);
    if (to != from)
        qc_access_copy(worker->kernels, to, from,
                       elements.count * qc_float_bytes(plan->call.output_type), plan->output_hints,
                       QC_HERE);
}

static bool gather_sums(qc_worker *worker, size_t chunk) {
    qc_inbox sums;
    qc_note_chunk(chunk);
    if (!qc_await(worker, 0, &sums)) return false;
    for (int rank = 0; rank < worker->comm->ranks; rank++)
        copy_to_output(worker, qc_chunk_elements(&worker->plan->partition, rank, chunk),
                       sums.parts[rank]);
    qc_release(worker);
    qc_lap(worker, copy_ns);
    return true;
}

static bool gather_inputs(qc_worker *worker, size_t chunk) {
    qc_span elements = own_elements(worker, chunk);
    qc_source sources[QC_MAX_RANKS];
    const int ranks = await_offers(worker, chunk, elements, sources);
    if (!ranks) return false;
    for (int rank = 0; rank < ranks; rank++) {
        copy_to_output(worker, elements, sources[rank].data);
        elements.first += worker->plan->call.elements;
    }
    qc_release(worker);
    qc_lap(worker, copy_ns);
    return true;
}

/* Keeps QC_IN_FLIGHT chunks under way. Each is offered, perhaps relayed, and finished. */
static inline bool pipeline(qc_worker *worker, qc_span chunks, step_fn *relay, step_fn *finish) {
    const size_t end = chunks.first + chunks.count;
    for (size_t chunk = chunks.first; chunk < qc_min(chunks.first + QC_IN_FLIGHT, end); chunk++)
        if (!offer(worker, chunk)) return false;

    for (size_t batch = chunks.first; batch < end; batch += QC_IN_FLIGHT) {
        const size_t batch_end = qc_min(batch + QC_IN_FLIGHT, end);
        for (size_t chunk = batch; relay && chunk < batch_end; chunk++)
            if (!relay(worker, chunk)) return false;
        for (size_t chunk = batch; chunk < batch_end; chunk++) {
            if (!finish(worker, chunk)) return false;
            if (chunk + QC_IN_FLIGHT < end && !offer(worker, chunk + QC_IN_FLIGHT)) return false;
        }
    }
    return true;
}

void qc_stream_run(qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const qc_span chunks = qc_own_chunks(worker);
    const bool two_shot = plan->tuning.algorithm == QC_ALGORITHM_TWO_SHOT;
    const bool done = two_shot ? pipeline(worker, chunks, sum_and_relay, gather_sums)
                      : plan->op == QC_ALL_GATHER ? pipeline(worker, chunks, NULL, gather_inputs)
                                                  : pipeline(worker, chunks, NULL, sum_to_output);
    qc_access_fence(plan->output_hints, QC_HERE);
    if (!done) return;

    /* An empty call must still meet its peers and be compared with theirs. And a caller may rewrite
     * its buffer on return, so peers must have read it. In two-shot, a peer sends its sums only
     * after reading the inputs, so no extra handshake is needed. */
    const bool shakes_hands = !chunks.count || (worker->reads_buffers && !two_shot);
    if (shakes_hands && !qc_handshake(worker)) return;
    if (worker->reads_buffers) qc_confirm_reads(worker);
}

void qc_stream_alone(qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const qc_span chunks = qc_own_chunks(worker);
    const size_t chunk_elements = plan->partition.chunk_elements, elements = plan->call.elements;
    const size_t first = chunks.first * chunk_elements;
    if (first >= elements) return;
    const qc_source input = qc_input_from(plan, first);
    uint8_t *output = plan->call.output;
    qc_note_chunk(chunks.first);
    qc_access_reduce(
        worker->kernels, &plan->sent, output + first * qc_float_bytes(plan->call.output_type),
        plan->call.output_type, &input, 1, qc_min(chunks.count * chunk_elements, elements - first),
        plan->output_hints, QC_HERE);
    qc_access_fence(plan->output_hints, QC_HERE);
    qc_lap(worker, reduce_ns);
}
