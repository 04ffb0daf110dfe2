#include "cases/baselines/reference.h"

#include "collective/stage.h"

enum { DEFAULT_CHUNK = 1024 };

size_t qc_reference_buffer_bytes(const qc_plan *plan) {
    return 2 * qc_whole_lines(qc_part_bytes(&plan->sent, plan->call.elements));
}

static qc_tuning tune(const qc_comm *comm, const qc_call *call) {
    return (qc_tuning){call->chunk_elements ? call->chunk_elements : DEFAULT_CHUNK,
                       call->active_workers ? call->active_workers : comm->windows.workers,
                       QC_ALGORITHM_ONE_SHOT, .store = call->store};
}

static qc_status check_room(const qc_comm *comm, const qc_plan *plan) {
    if (comm->link) return qc_fail(QC_ERROR_UNSUPPORTED, "the reference protocol needs one host");
    const size_t chunk = qc_chunk_elements(&plan->partition, 0, 0).count;
    if (qc_reference_buffer_bytes(plan) > comm->windows.buffer_bytes ||
        qc_reference_slot_bytes(chunk) > comm->windows.slot_bytes)
        return qc_fail(QC_ERROR_ARGUMENT, "the communicator was not sized for this reference call");
    return QC_OK;
}

/* Each rank copies its input to shared memory. Returns the address of element `first`, and of its
 * scale, in the copy that `rank` makes for this call. */
static qc_source copy_from(const qc_worker *worker, int rank, size_t first) {
    const qc_comm *comm = worker->comm;
    const qc_plan *plan = worker->plan;
    const size_t half_bytes = comm->windows.buffer_bytes / 2 / QC_CACHE_LINE * QC_CACHE_LINE;
    const size_t half = QC_FAULT(REUSE_SLOT) ? 0 : comm->custom_calls % 2;
    const uint8_t *codes = qc_window_buffer(&comm->windows, rank) + half * half_bytes;
    const qc_source copy = {codes, codes + qc_part_scales_offset(&plan->sent, plan->call.elements)};
    return qc_source_from(&plan->sent, copy, first);
}

static void copy_chunk(const qc_worker *worker, size_t chunk) {
    qc_note_chunk(chunk);
    for (int slice = 0; slice < worker->plan->slices; slice++) {
        const qc_span elements = qc_chunk_elements(&worker->plan->partition, slice, chunk);
        const qc_source own = copy_from(worker, worker->comm->rank, elements.first);
        qc_stage(worker, elements, (void *)own.data, (void *)own.scales);
    }
}

static void sum_chunk(const qc_worker *worker, size_t chunk, bool is_first, float *sums) {
    const qc_plan *plan = worker->plan;
    const qc_span elements = qc_own_elements(worker, chunk);
    qc_source sources[QC_MAX_RANKS];
    for (int rank = 0; rank < worker->comm->ranks; rank++) {
        sources[rank] = copy_from(worker, rank, elements.first);
        if (is_first && rank != worker->comm->rank)
            qc_prefetch_source(&plan->sent, sources[rank], elements.count);
    }
    qc_note_chunk(chunk);
    qc_access_reduce(worker->kernels, &plan->sent, sums, QC_FP32, sources, worker->comm->ranks,
                     qc_sum_over(1), elements.count, plan->output_hints & QC_HINT_PREFETCH,
                     QC_HERE);
    qc_access_cast(worker->kernels, qc_output_at(worker, elements.first), plan->call.output_type,
                   sums, elements.count, plan->output_hints & QC_HINT_STREAM, QC_HERE);
}

static void run(qc_worker *worker) {
    const qc_span chunks = qc_own_chunks(worker);
    /* This baseline sends no data through the ring's slots, so one can hold the fp32 sums. */
    float *sums = (float *)qc_claim(worker);
    const bool early = QC_FAULT(EARLY_SIGNAL);
    if (early && !qc_handshake(worker)) return;

    for (size_t i = 0; i < chunks.count; i++)
        copy_chunk(worker, chunks.first + i);
    qc_access_fence(worker->plan->stage_hints, QC_HERE);
    qc_lap(worker, copy_ns);

    if (!early && !qc_handshake(worker)) return;

    for (size_t i = 0; i < chunks.count; i++)
        sum_chunk(worker, chunks.first + i, i == 0, sums);
    qc_access_fence(worker->plan->output_hints, QC_HERE);
    qc_lap(worker, reduce_ns);
}

const qc_custom_algorithm qc_reference = {QC_OP_BIT(QC_ALL_REDUCE) | QC_OP_BIT(QC_REDUCE_SCATTER),
                                          run, tune, check_room};
