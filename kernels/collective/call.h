/* What the harness and the tests may do with a communicator beyond the public API. */
#ifndef QC_COLLECTIVE_CALL_H
#define QC_COLLECTIVE_CALL_H

#include "simd/kernels.h"
#include "tuning/rule.h"

/* Runs any op, as its public function does. A barrier ignores `call`. */
qc_status qc_collective(qc_comm *comm, qc_op op, const qc_call *call);

/* One core's L2, and all the L3 that the ranks of this host run on. */
qc_caches qc_comm_caches(const qc_comm *comm);

/* What this rank has sent to other hosts so far, headers included. */
uint64_t qc_comm_sent_bytes(const qc_comm *comm);

/* How worker 0 has spent its time in the calls so far. */
typedef struct qc_phases {
    uint64_t copy_ns; /* staging, quantizing and gathering */
    uint64_t wait_ns;
    uint64_t reduce_ns;
} qc_phases;

/* Replaces parts of the library, for a baseline or a measurement. NULL leaves a part as it is. */
typedef struct qc_overrides {
    const struct qc_custom_algorithm *algorithm; /* for the ops that it names */
    const qc_kernels *kernels;
    qc_phases *phases;
} qc_overrides;

/* Applies to this rank's later calls. */
void qc_comm_override(qc_comm *comm, qc_overrides overrides);

#endif
