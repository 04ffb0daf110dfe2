/* The baseline protocol: a worker copies all its chunks into the window, shakes hands once, and
 * then sums each chunk in an fp32 buffer and casts it.
 *
 * It is modelled on quant_all_reduce in Huawei's CANN ops-transformer, and differs in its
 * handshake, which is the ring's: a worker sets a rising counter in its own window and its peers
 * poll that, where the original sets a flag in every rank's window.
 *
 * Calls use the two halves of the rank's buffer in turn. Two are enough because a rank's workers
 * join between calls, and because even an empty call shakes hands. A call may name its chunk and
 * its workers; by default it has chunks of 1024 elements, and all workers. */
#ifndef HARNESS_CASES_BASELINES_REFERENCE_H
#define HARNESS_CASES_BASELINES_REFERENCE_H

#include "collective/algorithms/algorithm.h"

/* Returns the buffer_bytes that a communicator needs for this call. */
size_t qc_reference_buffer_bytes(const qc_plan *plan);

/* Returns the size of slot that holds a chunk's fp32 sums. */
static inline size_t qc_reference_slot_bytes(size_t chunk_elements) {
    return chunk_elements * sizeof(float);
}

extern const qc_custom_algorithm qc_reference;

#endif
