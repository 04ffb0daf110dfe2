#include "layout/partition.h"

#include "layout/algebra.h"

/* Divides whole:1 by tile:1 and returns the size of the rest mode, which counts the tiles. Neither
 * a carry nor, for sizes that fit in memory, an overflow can make this fail. */
static size_t count_tiles(size_t whole, size_t tile) {
    if (whole <= tile) return whole > 0;
    qc_layout a, b, divided;
    qc_layout_make(whole, 1, &a);
    qc_layout_make(tile, 1, &b);
    qc_layout_logical_divide(&a, &b, &divided, NULL);
    return divided.leaves[1].shape;
}

/* The tensor becomes ((element, chunk), slice):((1, chunk_elements), slice_elements), with each
 * mode padded to whole tiles. The header evaluates that layout inline, and cuts the padding off. */
qc_partition qc_partition_make(size_t elements, int slices, size_t unit, size_t chunk_elements,
                               int workers) {
    /* A round gives one unit to each slice, or one chunk to each worker. */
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
