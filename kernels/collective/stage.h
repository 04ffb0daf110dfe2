/* Finds a worker's elements in the input and the output, and writes input to the window. */
#ifndef QC_COLLECTIVE_STAGE_H
#define QC_COLLECTIVE_STAGE_H

#include "collective/transport.h"

static inline qc_source qc_input_from(const qc_plan *plan, size_t first) {
    const qc_source input = {plan->call.input, plan->call.scales};
    return qc_unstaged_from(&plan->sent, plan->call.input_type, input, first);
}

static inline void qc_prefetch_start(const void *start, size_t bytes) {
    for (size_t at = 0; at < qc_min(bytes, QC_PREFETCH_BYTES); at += QC_CACHE_LINE)
        __builtin_prefetch((const uint8_t *)start + at);
}

/* Prefetches the first QC_PREFETCH_BYTES of `source`, before a kernel reads it. A kernel's own
 * prefetches run ahead of its reads and so skip those bytes, which may be all of a small
 * message. */
static inline void qc_prefetch_source(const qc_coding *coding, qc_source source, size_t elements) {
    qc_prefetch_start(source.scales, qc_scale_bytes(coding->encoding, coding->group, elements));
    qc_prefetch_start(source.data, qc_data_bytes(coding->encoding, elements));
}

/* Returns the address of an element of the output. In a sum, `element` is an index into the input.
 * So in a reduce-scatter, the index at which this rank's slice starts maps to output[0]. */
static inline uint8_t *qc_output_at(const qc_worker *worker, size_t element) {
    const qc_plan *plan = worker->plan;
    const size_t offset = (element - plan->output_first) * plan->element_bytes;
    uint8_t *output = plan->call.output;
    return offset ? output + offset : output; /* an empty output may be NULL */
}

/* Returns the input elements in one chunk of this rank's own slice: the slice that it sums or, in
 * an op that only moves data, copies to its own output. */
static inline qc_span qc_own_elements(const qc_worker *worker, size_t chunk) {
    return qc_sent_chunk(worker->plan, worker->comm->rank, chunk);
}

static inline qc_span qc_own_chunks(const qc_worker *worker) {
    qc_span chunks = qc_worker_chunks(&worker->plan->partition, worker->index);
    if (worker->index + 1 < worker->plan->tuning.active_workers && QC_FAULT(OVERLAP_CHUNKS))
        chunks.count++;
    return chunks;
}

/* Copies or quantizes elements of the input to where peers can read them. */
static inline void qc_stage(const qc_worker *worker, qc_span elements, void *codes, void *scales) {
    const qc_plan *plan = worker->plan;
    const qc_coding *sent = &plan->sent;
    if (!elements.count || QC_FAULT(SKIP_COPY)) return;
    const qc_source input = qc_input_from(plan, elements.first);
    qc_access_stage(worker->kernels, sent, codes, scales, input, plan->call.input_type,
                    elements.count, plan->stage_hints, QC_HERE);
    if (QC_FAULT(SCALE_OVERREAD) && input.scales)
        qc_access_copy(worker->kernels, scales, input.scales,
                       qc_scale_bytes(sent->encoding, sent->group, plan->tuning.chunk_elements),
                       plan->stage_hints, QC_HERE);
}

#endif
