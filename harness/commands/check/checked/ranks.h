/* Holds all ranks of a checked communicator in this process. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_RANKS_H
#define HARNESS_COMMANDS_CHECK_CHECKED_RANKS_H

#include "collective/comm.h"
#include "commands/check/checked/buffers.h"

typedef struct qc_ranks {
    int count;
    qc_comm *comms[QC_MAX_RANKS];
    qc_link *links[QC_MAX_RANKS]; /* each rank's link to other hosts; all NULL with one host */
    const int *host_of;           /* each rank's host; NULL if there is one host */
    /* Each rank's own mapping of the windows, which is restored on closing. Until then, all ranks
     * of a host use the mapping of its first rank. */
    uint8_t *own_mappings[QC_MAX_RANKS];

    uint8_t *private_memory; /* tensors outside the windows; private_bytes for each rank */
    size_t private_bytes;
    size_t largest_result_bytes;
} qc_ranks;

/* Creates the ranks, with enough memory for every call in `steps`. Call qc_ranks_close() even if
 * this fails. */
qc_status qc_ranks_open(qc_ranks *all, const qc_series *series, const qc_step *steps,
                        const int *host_of, qc_parallel_fn *parallel);
void qc_ranks_close(qc_ranks *all);

/* Resets the ranks' state, as if all had left and joined again. */
void qc_ranks_renew(qc_ranks *all);

static inline const qc_windows *qc_ranks_windows(const qc_ranks *all, int rank) {
    return &all->comms[rank]->windows;
}

qc_tensors qc_ranks_tensors(const qc_ranks *all, const qc_step *step, int rank);

uint8_t *qc_ranks_address(const qc_ranks *all, qc_bytes bytes);

/* Converts the `count` bytes at `start` to a region (one rank's window or private memory) and an
 * offset in it. Returns false if `start` is neither in a window on the host of `rank` nor in that
 * rank's private memory. */
bool qc_ranks_locate(const qc_ranks *all, int rank, const void *start, size_t count,
                     qc_bytes *bytes);

#endif
