/* Divides a tensor into slices for the ranks, and each slice into chunks for the workers. */
#ifndef QC_COLLECTIVE_PARTITION_H
#define QC_COLLECTIVE_PARTITION_H

#include "platform/sizes.h"

/* A tensor cut into slices and chunks. There is either one slice per rank, or a single slice. Every
 * slice has the same number of chunks. The last slices and chunks may be short or empty. */
typedef struct qc_partition {
    size_t elements;
    size_t slice_elements;
    size_t chunk_elements;
    size_t chunks;            /* per slice */
    size_t chunks_per_worker; /* the first `longer_workers` workers take one more */
    int longer_workers;
} qc_partition;

/* Cuts a tensor into slices and chunks. Each slice starts on a multiple of `unit` elements. */
qc_partition qc_partition_make(size_t elements, int slices, size_t unit, size_t chunk_elements,
                               int workers);

static inline qc_span qc_worker_chunks(const qc_partition *partition, int worker) {
    const size_t index = (size_t)worker, longer = (size_t)partition->longer_workers;
    return (qc_span){index * partition->chunks_per_worker + qc_min(index, longer),
                     partition->chunks_per_worker + (index < longer)};
}

/* Returns a chunk of `slice`. Past the slice's end, it has no elements. */
static inline qc_span qc_chunk_of(const qc_partition *partition, qc_span slice, size_t chunk) {
    const size_t skipped = qc_min(chunk * partition->chunk_elements, slice.count);
    return (qc_span){slice.first + skipped,
                     qc_min(partition->chunk_elements, slice.count - skipped)};
}

static inline qc_span qc_even_slice(const qc_partition *partition, int slice) {
    const size_t first = qc_min((size_t)slice * partition->slice_elements, partition->elements);
    return (qc_span){first, qc_min(partition->slice_elements, partition->elements - first)};
}

/* Returns the elements of a chunk, which may be none at the end of a short slice. */
static inline qc_span qc_chunk_elements(const qc_partition *partition, int slice, size_t chunk) {
    return qc_chunk_of(partition, qc_even_slice(partition, slice), chunk);
}

#endif
