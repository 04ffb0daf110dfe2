/* What the harness, the checker and the tests need beyond the public API. */
#ifndef QC_COLLECTIVE_LAB_H
#define QC_COLLECTIVE_LAB_H

#include "simd/kernels.h"
#include "tuning/rule.h"

typedef enum qc_protocol {
    QC_PROTOCOL_RING,
    /* The baseline: copy everything, shake hands once, reduce. For all-reduce and reduce-scatter.
     * It keeps its two buffers in qc_comm_buffer(), and takes its chunk and workers from the call,
     * by default 1024 and all. */
    QC_PROTOCOL_REFERENCE,
} qc_protocol;

/* Worker 0's time in the calls so far. */
typedef struct qc_phases {
    uint64_t copy_ns; /* staging, quantizing and gathering */
    uint64_t wait_ns;
    uint64_t reduce_ns;
} qc_phases;

/* All zero is what the public API runs. */
typedef struct qc_variant {
    qc_protocol protocol;
    const qc_kernels *kernels; /* in place of the group's */
    qc_phases *phases;
} qc_variant;

/* Applies to this rank's later calls. */
void qc_comm_set_variant(qc_comm *comm, qc_variant variant);

/* The public collectives, by op. A barrier ignores `call`. */
qc_status qc_collective(qc_comm *comm, qc_op op, const qc_call *call);

typedef struct qc_resolved {
    qc_tuning tuning; /* no field is zero */
    qc_isa isa;
    bool from_profile;
    bool zero_copy;
    double imbalance;  /* the busiest worker's elements over the mean */
    size_t wire_bytes; /* that this rank sends to other hosts in one call */
} qc_resolved;

/* What a call would do, without making it. */
qc_status qc_resolve(qc_comm *comm, qc_op op, const qc_call *call, qc_resolved *resolved);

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

/* One core's L2, and all the L3 that the group has on this host. */
qc_caches qc_comm_caches(const qc_comm *comm);

/* False if memory_nodes was given and could not be applied. */
bool qc_comm_memory_bound(const qc_comm *comm);

/* Runs a task on each of the rank's workers, for example to touch pages or to ask where they are.
 */
void qc_comm_on_workers(qc_comm *comm, qc_task_fn *task, void *argument);

#endif
