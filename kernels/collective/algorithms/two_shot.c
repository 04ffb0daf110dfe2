/* Two-shot: each rank sums one slice of all inputs, and sends the sums in a second round. */
#include "collective/algorithms/algorithm.h"
#include "collective/algorithms/pipeline.h"

static bool sum_and_relay(qc_worker *worker, size_t chunk) {
    const qc_plan *plan = worker->plan;
    if (!qc_sum_offers(worker, chunk, qc_claim(worker), plan->relay_hints)) return false;
    qc_access_fence(plan->relay_hints, QC_HERE);
    const size_t bytes = qc_own_elements(worker, chunk).count * plan->element_bytes;
    return qc_publish(worker, &bytes, 0);
}

static bool gather_sums(qc_worker *worker, size_t chunk) {
    qc_inbox sums;
    qc_note_chunk(chunk);
    if (!qc_await(worker, 0, &sums)) return false;
    for (int rank = 0; rank < worker->comm->ranks; rank++)
        qc_copy_to_output(worker, qc_sent_chunk(worker->plan, rank, chunk), sums.parts[rank]);
    qc_release(worker);
    qc_lap(worker, copy_ns);
    return true;
}

static void run(qc_worker *worker) {
    const qc_span chunks = qc_own_chunks(worker);
    const bool done = qc_pipeline(worker, chunks, sum_and_relay, gather_sums);
    qc_access_fence(worker->plan->output_hints, QC_HERE);
    /* `true` says that the peers have finished reading this rank's input. Their sums, which have
     * all arrived, prove that. */
    if (done) qc_end_call(worker, chunks, true);
}

static size_t slot_bytes(const qc_plan *plan, size_t elements) {
    return qc_max(qc_offer_bytes(plan, elements), elements * plan->element_bytes);
}

static size_t longest_chunk(const qc_plan *plan, size_t bytes) {
    const size_t sums = bytes / plan->element_bytes;
    return qc_min(qc_longest_offer(plan, bytes), sums - sums % plan->sent.group);
}

const qc_algorithm_info qc_two_shot = {
    .ops = QC_OP_BIT(QC_ALL_REDUCE),
    .slices = qc_slice_per_rank,
    .run = run,
    .slot_bytes = slot_bytes,
    .longest_chunk = longest_chunk,
};
