#include "layout/partition.h"

qc_partition qc_partition_make(size_t elements, int slices, size_t unit, size_t chunk_elements,
                               int workers) {
    const size_t slice_elements = qc_round_up(qc_divide_up(elements, (size_t)slices), unit);
    const size_t chunks = qc_divide_up(qc_min(slice_elements, elements), chunk_elements);
    return (qc_partition){
        .elements = elements,
        .slice_elements = slice_elements,
        .chunk_elements = chunk_elements,
        .chunks = chunks,
        .chunks_per_worker = chunks / (size_t)workers,
        .longer_workers = (int)(chunks % (size_t)workers),
    };
}
