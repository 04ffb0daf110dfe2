/* Lays out the tensors of a checked call, and finds which buffer an address belongs to. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_BUFFERS_H
#define HARNESS_COMMANDS_CHECK_CHECKED_BUFFERS_H

#include "commands/check/checked/series.h"
#include "commands/check/shadow/access.h"
#include "transport/window.h"

/* The race detector divides memory into numbered regions. Each rank has two: its window, and the
 * private memory of the program that calls the library. */
static inline int qc_window_region(int rank) {
    return 2 * rank;
}

static inline int qc_private_region(int rank) {
    return 2 * rank + 1;
}

static inline int qc_region_rank(int region) {
    return region / 2;
}

static inline bool qc_bytes_hold(qc_bytes outer, qc_bytes inner) {
    return outer.region == inner.region && inner.first >= outer.first &&
           inner.count <= outer.count && inner.first - outer.first <= outer.count - inner.count;
}

typedef struct qc_tensors {
    qc_bytes input, scales, output;
} qc_tensors;

/* Lays out a rank's input, scales and output for one call. `shared_offset` is where the rank's
 * qc_comm_buffer() starts in its window. */
qc_tensors qc_tensors_place(const qc_step *step, int ranks, int rank, size_t shared_offset);

/* Returns the offset at which the last tensor in a region ends. */
size_t qc_tensors_end(const qc_tensors *tensors, int region);

typedef struct qc_buffer {
    qc_bytes bytes;
    const char *name;
    int worker; /* the worker that owns this slot or page of flags; -1 for other buffers */
    int slot;
    bool read_only;
} qc_buffer;

/* Returns the buffer that holds the bytes, or else the one that they overrun. `windows` and
 * `tensors` belong to the rank that owns the region. Pass NULL as `tensors` for a window of the
 * `reference` baseline, whose qc_comm_buffer() holds temporary copies and no tensors. */
qc_buffer qc_buffer_at(const qc_windows *windows, const qc_tensors *tensors, qc_bytes bytes);

#endif
