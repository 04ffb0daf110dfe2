/* The baseline protocol: a worker copies all its chunks into the window, shakes hands once, and
 * then sums each chunk in an fp32 buffer and casts it.
 *
 * Calls use the two halves of the rank's buffer in turn. Two are enough because a rank's workers
 * join between calls, and because even an empty call shakes hands. The chunk and the
 * workers are those of the call, by default 1024 and all. */
#ifndef HARNESS_CASES_BASELINES_REFERENCE_H
#define HARNESS_CASES_BASELINES_REFERENCE_H

#include "collective/algorithms/algorithm.h"

/* The buffer_bytes that the call needs. */
size_t qc_reference_buffer_bytes(const qc_plan *plan);

/* The slot that it needs, for its fp32 sums. */
static inline size_t qc_reference_slot_bytes(size_t chunk_elements) {
    return chunk_elements * sizeof(float);
}

extern const qc_custom_algorithm qc_reference;

#endif
