/* The harness reaches into a communicator, beyond the public API, through these functions. */
#ifndef HARNESS_CASES_COMMUNICATOR_H
#define HARNESS_CASES_COMMUNICATOR_H

#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"

typedef enum qc_protocol {
    QC_PROTOCOL_LIBRARY,
    /* The `reference` baseline copies all of its input to shared memory, and then sums it. */
    QC_PROTOCOL_REFERENCE,
} qc_protocol;

/* Returns the algorithm that implements a protocol, or NULL for the library's own algorithms. */
const qc_custom_algorithm *qc_protocol_algorithm(qc_protocol protocol);

typedef struct qc_resolved {
    qc_tuning tuning; /* No field is left at `auto`. */
    qc_isa isa;
    bool from_profile;
    double imbalance;
} qc_resolved;

/* Returns the ratio of the elements of worker 0, which has the most, to the mean per worker. */
static inline double qc_imbalance(const qc_partition *partition, int workers) {
    const size_t elements = qc_min(partition->slice_elements, partition->elements);
    const size_t busiest = qc_worker_chunks(partition, 0).count * partition->chunk_elements;
    return elements ? (double)qc_min(busiest, elements) * workers / (double)elements : 1;
}

/* Finds the settings that a call would run with, without making it. */
qc_status qc_resolve(qc_comm *comm, qc_op op, const qc_call *call, qc_resolved *resolved);

/* Raises window_bytes and buffer_bytes so that the call fits with the chunk that it asks for.
 * `options->ranks` must be set. The call's pointers are ignored, and an invalid call fails. */
qc_status qc_size_options(qc_comm_options *options, qc_protocol protocol, qc_op op,
                          const qc_call *call);

/* Runs a task on each of the rank's workers, to touch pages, say, or to ask where they are. */
void qc_comm_on_workers(qc_comm *comm, qc_task_fn *task, void *argument);

/* These return the elements per chunk for --chunk upstream and --chunk dynamic. `elements` is one
 * rank's slice if each rank gets only a slice of the result, and else its whole input. */
size_t qc_upstream_chunk(size_t elements, int workers, qc_type output_type);
size_t qc_dynamic_chunk(size_t elements, int workers, int chunks_per_worker, qc_type output_type);

#endif
