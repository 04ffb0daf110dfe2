/* One-shot: each rank sends its input and makes its output from all inputs. It runs any op. */
#include "collective/algorithms/algorithm.h"
#include "collective/algorithms/pipeline.h"

static bool sum_to_output(qc_worker *worker, size_t chunk) {
    return qc_sum_offers(worker, chunk, qc_output_at(worker, qc_own_elements(worker, chunk).first),
                         worker->plan->output_hints);
}

static bool copy_parts(qc_worker *worker, size_t chunk) {
    qc_source sources[QC_MAX_RANKS];
    double factors[QC_MAX_RANKS];
    const int ranks = qc_await_offers(worker, chunk, sources, factors);
    if (!ranks) return false;
    for (int rank = 0; rank < ranks; rank++)
        qc_copy_to_output(worker, qc_received_chunk(worker->plan, rank, chunk), sources[rank].data);
    qc_release(worker);
    qc_lap(worker, copy_ns);
    return true;
}

static void run(qc_worker *worker) {
    const qc_span chunks = qc_own_chunks(worker);
    const bool done = worker->plan->op->sums ? qc_pipeline(worker, chunks, NULL, sum_to_output)
                                             : qc_pipeline(worker, chunks, NULL, copy_parts);
    qc_access_fence(worker->plan->output_hints, QC_HERE);
    if (done) qc_end_call(worker, chunks, false);
}

static int slices(const qc_plan *plan) {
    return plan->op->scatters ? plan->job.ranks : 1;
}

const qc_algorithm_info qc_one_shot = {
    .ops = QC_ANY_OP,
    .slices = slices,
    .run = run,
    .slot_bytes = qc_offer_bytes,
    .longest_chunk = qc_longest_offer,
};

void qc_run_alone(qc_worker *worker) {
    const qc_plan *plan = worker->plan;
    const qc_span chunks = qc_own_chunks(worker);
    const size_t chunk_elements = plan->partition.chunk_elements, elements = plan->call.elements;
    const size_t first = chunks.first * chunk_elements;
    if (first >= elements) return;
    const qc_source input = qc_input_from(plan, first);
    qc_formula formula = plan->formula;
    formula.factors = &plan->call.factor;
    qc_note_chunk(chunks.first);
    qc_access_reduce(worker->kernels, &plan->sent, qc_output_at(worker, first),
                     plan->call.output_type, &input, 1, formula,
                     qc_min(chunks.count * chunk_elements, elements - first), plan->output_hints,
                     QC_HERE);
    qc_access_fence(plan->output_hints, QC_HERE);
    qc_lap(worker, reduce_ns);
}
