/* The baseline protocol: a worker copies all its chunks into the window, shakes hands once, and
 * then sums each chunk in an fp32 buffer and casts it.
 *
 * Calls use the two halves of the rank's buffer in turn. Two are enough because a rank's workers
 * join between calls, and because even an empty call shakes hands. */
#ifndef QC_COLLECTIVE_REFERENCE_H
#define QC_COLLECTIVE_REFERENCE_H

#include "collective/transport.h"

/* The buffer_bytes that the call needs. Its fp32 sums need a slot. */
size_t qc_reference_buffer_bytes(const qc_plan *plan);

qc_status qc_reference_check(const qc_comm *comm, const qc_plan *plan);

/* One worker's share of the planned call. */
void qc_reference_run(qc_worker *worker);

#endif
