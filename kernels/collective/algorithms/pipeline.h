/* The steps that the algorithms share. Each rank offers its input to the others a chunk at a time,
 * through a short ring of slots, so that they read it while it is still in a cache. A rank reads
 * its own part straight from the input. */
#ifndef QC_COLLECTIVE_ALGORITHMS_PIPELINE_H
#define QC_COLLECTIVE_ALGORITHMS_PIPELINE_H

#include "collective/stage.h"

/* Does one stage of an algorithm for one chunk. Returns false if the communicator broke. */
typedef bool qc_step_fn(qc_worker *worker, size_t chunk);

/* Sends this rank's offer, the message through which the peers read one chunk of its input. If the
 * input is cut into slices, the offer covers that chunk of every slice. */
qc_step_fn qc_offer;

/* qc_offer_bytes() returns the slot size that a chunk of input needs. qc_longest_offer() returns
 * the longest chunk that fits a slot. */
size_t qc_offer_bytes(const qc_plan *plan, size_t elements);
size_t qc_longest_offer(const qc_plan *plan, size_t slot_bytes);

/* Waits until every rank has sent a chunk of its input, and points `sources` at this rank's slice
 * of each. `factors` gets each rank's multiplier for QC_REDUCE_PREMUL_SUM. Returns the number of
 * ranks, or 0 on failure. */
int qc_await_offers(qc_worker *worker, size_t chunk, qc_source *sources, double *factors);

/* Waits for a chunk of every rank's input, sums this rank's slice, and marks the messages as
 * read. */
bool qc_sum_offers(qc_worker *worker, size_t chunk, void *sums, unsigned hints);

static inline void qc_copy_to_output(const qc_worker *worker, qc_span elements, const void *from) {
    const qc_plan *plan = worker->plan;
    uint8_t *to = qc_output_at(worker, elements.first);
    if (to != from)
        qc_access_copy(worker->kernels, to, from, elements.count * plan->element_bytes,
                       plan->output_hints, QC_HERE);
}

/* Sends each chunk to the peers, then calls `relay` (unless NULL) and `finish` on it. Up to
 * QC_IN_FLIGHT chunks are under way at once. */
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

/* Ends a worker's part of a call. In two cases the ranks first exchange empty messages. One is a
 * worker with no chunks, which has no other way to detect that the ranks' calls differ. The other
 * is an input that peers read directly from qc_comm_buffer(): they must finish before the caller
 * may overwrite it. Pass true as `inputs_are_read` if the peers are already known to have
 * finished. */
static inline void qc_end_call(qc_worker *worker, qc_span chunks, bool inputs_are_read) {
    const bool shakes_hands = !chunks.count || (worker->reads_buffers && !inputs_are_read);
    if (shakes_hands && !qc_handshake(worker)) return;
    if (worker->reads_buffers) qc_confirm_reads(worker);
}

#endif
