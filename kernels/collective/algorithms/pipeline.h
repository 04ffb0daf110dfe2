/* The steps that the algorithms share. Each rank offers its input to the others a chunk at a time,
 * through a short ring of slots, so that they read it while it is still in a cache. A rank reads
 * its own part straight from the input. */
#ifndef QC_COLLECTIVE_ALGORITHMS_PIPELINE_H
#define QC_COLLECTIVE_ALGORITHMS_PIPELINE_H

#include "collective/stage.h"

/* A step for one chunk. It returns false if the communicator broke. */
typedef bool qc_step_fn(qc_worker *worker, size_t chunk);

/* Publishes this chunk of every slice of the input. */
qc_step_fn qc_offer;

/* slot_bytes() and longest_chunk() of qc_algorithm_info, for slots that hold an offer. */
size_t qc_offer_bytes(const qc_plan *plan, size_t elements);
size_t qc_longest_offer(const qc_plan *plan, size_t slot_bytes);

/* Waits for every rank's offer of a chunk, and points `sources` at this rank's slice of each.
 * Returns the number of ranks, or 0 on failure. */
int qc_await_offers(qc_worker *worker, size_t chunk, qc_span elements, qc_source *sources);

/* Awaits every rank's offer of a chunk, sums this rank's slice of them, and releases them. */
bool qc_sum_offers(qc_worker *worker, size_t chunk, void *sums, unsigned hints);

static inline qc_span qc_own_elements(const qc_worker *worker, size_t chunk) {
    return qc_chunk_elements(&worker->plan->partition, qc_own_slice(worker), chunk);
}

static inline void qc_copy_to_output(const qc_worker *worker, qc_span elements, const void *from) {
    const qc_plan *plan = worker->plan;
    uint8_t *to = qc_output_at(worker, elements.first);
    if (to != from)
        qc_access_copy(worker->kernels, to, from,
                       elements.count * qc_float_bytes(plan->call.output_type), plan->output_hints,
                       QC_HERE);
}

/* Keeps QC_IN_FLIGHT chunks under way. Each is offered, perhaps relayed, and finished. */
static inline bool qc_pipeline(qc_worker *worker, qc_span chunks, qc_step_fn *relay,
                               qc_step_fn *finish) {
    const size_t end = chunks.first + chunks.count;
    for (size_t chunk = chunks.first; chunk < qc_min(chunks.first + QC_IN_FLIGHT, end); chunk++)
        if (!qc_offer(worker, chunk)) return false;

    for (size_t batch = chunks.first; batch < end; batch += QC_IN_FLIGHT) {
        const size_t batch_end = qc_min(batch + QC_IN_FLIGHT, end);
        for (size_t chunk = batch; relay && chunk < batch_end; chunk++)
            if (!relay(worker, chunk)) return false;
        for (size_t chunk = batch; chunk < batch_end; chunk++) {
            if (!finish(worker, chunk)) return false;
            if (chunk + QC_IN_FLIGHT < end && !qc_offer(worker, chunk + QC_IN_FLIGHT)) return false;
        }
    }
    return true;
}

/* Ends a call whose chunks are done, with a handshake in two cases. A worker without chunks has
 * sent nothing, so its peers could not yet compare their calls with its own. And a caller may
 * rewrite its qc_comm_buffer() on return, so peers must have finished reading it; `inputs_are_read`
 * says that the messages so far already show this. */
static inline void qc_end_call(qc_worker *worker, qc_span chunks, bool inputs_are_read) {
    const bool shakes_hands = !chunks.count || (worker->reads_buffers && !inputs_are_read);
    if (shakes_hands && !qc_handshake(worker)) return;
    if (worker->reads_buffers) qc_confirm_reads(worker);
}

#endif
