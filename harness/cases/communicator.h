/* Gives the benchmark program access to parts of a communicator that the public API hides. */
#ifndef HARNESS_CASES_COMMUNICATOR_H
#define HARNESS_CASES_COMMUNICATOR_H

#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"

typedef enum qc_protocol {
    QC_PROTOCOL_LIBRARY,
    /* The `reference` baseline copies all of its input to shared memory, and then sums it. */
    QC_PROTOCOL_REFERENCE,
} qc_protocol;

/* Returns the `reference` baseline's algorithm for QC_PROTOCOL_REFERENCE. Returns NULL for
 * QC_PROTOCOL_LIBRARY, which uses the library's own algorithms. */
const qc_custom_algorithm *qc_protocol_algorithm(qc_protocol protocol);

typedef struct qc_resolved {
    qc_tuning tuning; /* The tuning, with every `auto` replaced by its actual value. */
    qc_isa isa;
    bool from_profile;
    double imbalance;
} qc_resolved;

/* Returns the busiest worker's number of elements divided by the mean over all workers. The busiest
 * is always worker 0. */
static inline double qc_imbalance(const qc_partition *partition, int workers) {
    const size_t elements = qc_min(partition->slice_elements, partition->elements);
    const size_t busiest = qc_worker_chunks(partition, 0).count * partition->chunk_elements;
    return elements ? (double)qc_min(busiest, elements) * workers / (double)elements : 1;
}

/* Finds the settings that a call would run with, without running the call. */
qc_status qc_resolve(qc_comm *comm, qc_op op, const qc_call *call, qc_resolved *resolved);

/* Raises options->window_bytes and options->buffer_bytes, if needed, so that a communicator with
 * these options can run the call at its chunk size. options->ranks must be set. The call's pointers
 * are ignored. Fails if the call is invalid. */
qc_status qc_size_options(qc_comm_options *options, qc_protocol protocol, qc_op op,
                          const qc_call *call);

/* Runs a task on each of the rank's worker threads, for example to first-touch pages, or to find
 * out which CPU each worker is on. */
void qc_comm_on_workers(qc_comm *comm, qc_task_fn *task, void *argument);

/* These return the elements per chunk for `--chunk upstream` and `--chunk dynamic`, two formulas
 * that give each worker a few chunks. For a collective that splits its input into slices, such as
 * reduce-scatter, `elements` is the length of a slice. Otherwise it is the length of a rank's whole
 * input. */
size_t qc_upstream_chunk(size_t elements, int workers, qc_type output_type);
size_t qc_dynamic_chunk(size_t elements, int workers, int chunks_per_worker, qc_type output_type);

#endif
