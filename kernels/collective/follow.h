/* Ranks must choose the same tuning for a call, so as they join each takes rank 0's profile and
 * cache sizes. */
#ifndef QC_COLLECTIVE_FOLLOW_H
#define QC_COLLECTIVE_FOLLOW_H

#include "transport/window.h"

/* This rank's, as bytes that the caller frees. */
qc_status qc_pack_tuning(const qc_comm *comm, qc_packed_tuning *packed);

/* Takes rank 0's, with a warning if they differ from this rank's. */
qc_status qc_follow_tuning(qc_comm *comm, qc_packed_tuning packed);

#endif
