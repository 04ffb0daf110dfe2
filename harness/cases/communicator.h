/* What the lab needs of a communicator beyond the public API. */
#ifndef HARNESS_CASES_COMMUNICATOR_H
#define HARNESS_CASES_COMMUNICATOR_H

#include "collective/algorithms/algorithm.h"

typedef enum qc_protocol {
    QC_PROTOCOL_LIBRARY,
    QC_PROTOCOL_REFERENCE, /* baselines/reference.h, for the ops that sum */
} qc_protocol;

/* All zero is what the public API runs. */
typedef struct qc_variant {
    qc_protocol protocol;
    const qc_kernels *kernels; /* in place of the communicator's */
    qc_phases *phases;
} qc_variant;

/* Applies to this rank's later calls. */
void qc_comm_set_variant(qc_comm *comm, qc_variant variant);

typedef struct qc_resolved {
    qc_tuning tuning; /* no field is zero */
    qc_isa isa;
    bool from_profile;
    double imbalance; /* the busiest worker's elements over the mean */
} qc_resolved;

/* What a call would do, without making it. */
qc_status qc_resolve(qc_comm *comm, qc_op op, const qc_call *call, qc_resolved *resolved);

/* The entry that the communicator's profile has for a kernel, or NULL. */
const qc_tuning *qc_comm_kernel_tuning(const qc_comm *comm, const qc_kernel_job *job,
                                       size_t elements);

/* Sets window_bytes and buffer_bytes, given ranks, so that the call fits with the chunk that it
 * asks for. They only grow. The call's pointers are not looked at. Fails if it is not valid. */
qc_status qc_size_options(qc_comm_options *options, qc_protocol protocol, qc_op op,
                          const qc_call *call);

typedef struct qc_region {
    void *start;
    size_t bytes;
} qc_region;

/* A rank's shared memory as this rank maps it; empty if that rank is on another host. */
qc_region qc_comm_window(const qc_comm *comm, int rank);

/* False if memory_nodes was given and could not be applied. */
bool qc_comm_memory_bound(const qc_comm *comm);

/* Runs a task on each of the rank's workers, to touch pages, say, or to ask where they are. */
void qc_comm_on_workers(qc_comm *comm, qc_task_fn *task, void *argument);

/* What --chunk upstream and --chunk dynamic give, for the elements of one slice. */
size_t qc_upstream_chunk(size_t elements, int workers, qc_type output_type);
size_t qc_dynamic_chunk(size_t elements, int workers, int chunks_per_worker, qc_type output_type);

#endif
