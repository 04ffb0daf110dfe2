/* The `reference` baseline for all-reduce and reduce-scatter. Each worker copies all its chunks to
 * shared memory, and waits once for the other ranks to do the same. It then sums each chunk into an
 * fp32 buffer, and casts that to the output type.
 *
 * The baseline is modelled on quant_all_reduce, an operator in Huawei's CANN ops-transformer
 * library. Only the signalling differs. The original sets a flag in every rank's window. Here, as
 * in the rest of qcoll, a worker increments a counter in its own window, which its peers poll.
 *
 * Successive calls alternate between the two halves of the rank's shared buffer. Two halves are
 * enough because no rank can get more than one call ahead: every call waits for the peers, even an
 * empty call, and a rank's workers all finish one call before any starts the next.
 *
 * Unless a call says otherwise, it uses chunks of 1024 elements and all workers. */
#ifndef HARNESS_CASES_BASELINES_REFERENCE_H
#define HARNESS_CASES_BASELINES_REFERENCE_H

#include "collective/algorithms/algorithm.h"

/* Returns the size that the call needs for each rank's shared buffer, counting both halves. That
 * buffer is the part of a window that holds the copy of the rank's input. */
size_t qc_reference_buffer_bytes(const qc_plan *plan);

/* Returns how large a slot must be. The baseline uses a slot as the buffer for a chunk's fp32
 * sums. */
static inline size_t qc_reference_slot_bytes(size_t chunk_elements) {
    return chunk_elements * sizeof(float);
}

extern const qc_custom_algorithm qc_reference;

#endif
