#include "collective/algorithms/pipeline.h"

/* Returns how many parts a message has: one for each rank, or 1 if all ranks read the same
 * elements. */
static int parts_of(const qc_plan *plan) {
    return plan->pattern & QC_SENDS_ALIKE ? plan->slices : plan->job.ranks;
}

/* The layout of a message's parts. Every part gets as much room as the longest one needs. */
typedef struct message_shape {
    size_t scales_offset;
    size_t part_stride;
} message_shape;

static message_shape shape_of(const qc_plan *plan, size_t chunk) {
    const size_t elements = qc_longest_in_chunk(plan, chunk);
    return (message_shape){qc_part_scales_offset(&plan->sent, elements),
                           parts_of(plan) > 1 ? qc_whole_lines(qc_part_bytes(&plan->sent, elements))
                                              : 0};
}

static size_t filled_bytes(const qc_coding *sent, message_shape shape, size_t elements) {
    const size_t scales = qc_scale_bytes(sent->encoding, sent->group, elements);
    return scales ? shape.scales_offset + scales : qc_data_bytes(sent->encoding, elements);
}

size_t qc_offer_bytes(const qc_plan *plan, size_t elements) {
    return (size_t)parts_of(plan) * qc_whole_lines(qc_part_bytes(&plan->sent, elements));
}

size_t qc_longest_offer(const qc_plan *plan, size_t slot_bytes) {
    return qc_longest_part(&plan->sent, slot_bytes / (size_t)parts_of(plan));
}

static bool needs_staging(const qc_worker *worker, int to) {
    const qc_plan *plan = worker->plan;
    const bool peers_read = parts_of(plan) > 1 ? to != worker->comm->rank : worker->comm->ranks > 1;
    return plan->quantizes || (peers_read && !plan->zero_copy);
}

bool qc_offer(qc_worker *worker, size_t chunk) {
    const qc_plan *plan = worker->plan;
    const message_shape shape = shape_of(plan, chunk);
    const int parts = parts_of(plan);
    uint8_t *part = qc_claim(worker);
    qc_note_chunk(chunk);
    size_t bytes[QC_MAX_RANKS];
    for (int to = 0; to < parts; to++)
        bytes[to] = filled_bytes(&plan->sent, shape, qc_sent_chunk(plan, to, chunk).count);
    const bool early = QC_FAULT(EARLY_SIGNAL);
    if (early && !qc_publish(worker, bytes, shape.part_stride)) return false;

    for (int to = 0; to < parts; to++, part += shape.part_stride)
        if (needs_staging(worker, to))
            qc_stage(worker, qc_sent_chunk(plan, to, chunk), part, part + shape.scales_offset);
    qc_access_fence(plan->stage_hints, QC_HERE);

    const bool sent = early || qc_publish(worker, bytes, shape.part_stride);
    qc_lap(worker, copy_ns);
    return sent;
}

int qc_await_offers(qc_worker *worker, size_t chunk, qc_source *sources, double *factors) {
    const qc_comm *comm = worker->comm;
    const qc_plan *plan = worker->plan;
    const message_shape shape = shape_of(plan, chunk);
    qc_inbox inbox;
    qc_note_chunk(chunk);
    if (!qc_await(worker, shape.part_stride, &inbox)) return 0;

    /* Some inputs are read where they lie, and not from a slot: this rank's own, and those in a
     * peer's qc_comm_buffer(). `first` is the index at which this rank starts reading the chunk,
     * which is the same in all of those inputs. */
    const size_t first =
        plan->routes.sends[comm->rank].first + chunk * plan->partition.chunk_elements;
    const size_t summed = qc_own_elements(worker, chunk).count;
    int rank = 0;
    for (; rank < comm->ranks; rank++) {
        const qc_envelope *envelope = inbox.envelopes[rank];
        const bool is_shared = envelope->input_offset != QC_NOT_SHARED;
        const size_t count = plan->op->sums ? summed : qc_received_chunk(plan, rank, chunk).count;
        worker->reads_buffers |= is_shared;
        factors[rank] = envelope->factor;
        if (!count) {
            sources[rank] = (qc_source){0};
        } else if (rank == comm->rank && !plan->quantizes) {
            sources[rank] = qc_input_from(plan, first);
        } else if (is_shared) {
            const uint8_t *buffer = qc_window_buffer(&comm->windows, rank);
            const qc_source input = {buffer + envelope->input_offset,
                                     buffer + envelope->scales_offset};
            sources[rank] = qc_source_from(&plan->sent, input, first);
        } else {
            sources[rank] = (qc_source){inbox.parts[rank], inbox.parts[rank] + shape.scales_offset};
        }
        if (rank != comm->rank) qc_prefetch_source(&plan->sent, sources[rank], count);
    }
    return rank;
}

bool qc_sum_offers(qc_worker *worker, size_t chunk, void *sums, unsigned hints) {
    const qc_plan *plan = worker->plan;
    const qc_span elements = qc_own_elements(worker, chunk);
    qc_source sources[QC_MAX_RANKS];
    double factors[QC_MAX_RANKS];
    const int ranks = qc_await_offers(worker, chunk, sources, factors);
    if (!ranks) return false;
    qc_formula formula = plan->formula;
    formula.factors = factors;
    qc_access_reduce(worker->kernels, &plan->sent, sums, plan->call.output_type, sources, ranks,
                     formula, elements.count, hints, QC_HERE);
    qc_release(worker);
    qc_lap(worker, reduce_ns);
    return true;
}
