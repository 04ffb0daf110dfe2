/* What the harness and the tests may do with a communicator beyond the public API. */
#ifndef QC_COLLECTIVE_CALL_H
#define QC_COLLECTIVE_CALL_H

#include "simd/kernels.h"
#include "tuning/rule.h"

/* Runs the collective `op`, such as an all-reduce. A barrier ignores `call`. */
qc_status qc_collective(qc_comm *comm, qc_op op, const qc_call *call);

/* Returns the size of one core's L2, and the total L3 that this host's ranks can expect to use. */
qc_caches qc_comm_caches(const qc_comm *comm);

/* Returns the bytes that this rank has sent to other hosts so far, headers included. */
uint64_t qc_comm_sent_bytes(const qc_comm *comm);

/* The time that worker 0 has spent in each phase, summed over the calls so far. */
typedef struct qc_phases {
    uint64_t copy_ns; /* copying or quantizing the input, and copying results to the output */
    uint64_t wait_ns;
    uint64_t reduce_ns;
} qc_phases;

/* Replaces parts of the library, for a baseline or a measurement. NULL leaves a part as it is. */
typedef struct qc_overrides {
    const struct qc_custom_algorithm *algorithm; /* runs the collectives in its `ops` mask */
    const qc_kernels *kernels;
    qc_phases *phases;
} qc_overrides;

/* Makes this rank's later calls use `overrides`. */
void qc_comm_override(qc_comm *comm, qc_overrides overrides);

#endif
