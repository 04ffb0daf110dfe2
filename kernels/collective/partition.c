#include "collective/partition.h"

static size_t count_tiles(size_t whole, size_t tile) {
    return whole <= tile ? whole > 0 : (whole - 1) / tile + 1;
}

qc_partition qc_partition_make(size_t elements, int slices, size_t unit, size_t chunk_elements,
                               int workers) {
    /* A slice's length is a multiple of `unit`. Every worker gets `full_rounds` chunks, and the
     * first few workers get one more each if any are left over. */
    const size_t slice_elements = count_tiles(elements, unit * (size_t)slices) * unit;
    const size_t chunks = count_tiles(qc_min(slice_elements, elements), chunk_elements);
    const size_t rounds = count_tiles(chunks, (size_t)workers);
    const size_t full_rounds = rounds - (rounds * (size_t)workers > chunks);
    return (qc_partition){
        .elements = elements,
        .slice_elements = slice_elements,
        .chunk_elements = chunk_elements,
        .chunks = chunks,
        .chunks_per_worker = full_rounds,
        .longer_workers = (int)(chunks - full_rounds * (size_t)workers),
    };
}
