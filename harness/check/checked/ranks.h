/* All ranks of a checked group, in this process. */
#ifndef HARNESS_CHECKED_RANKS_H
#define HARNESS_CHECKED_RANKS_H

#include "checked/buffers.h"

typedef struct qc_group {
    int ranks;
    qc_comm *comms[QC_MAX_RANKS];
    const qc_windows *windows; /* all ranks use this one mapping while the group is open */
    uint8_t *own_mappings[QC_MAX_RANKS];

    uint8_t *private_memory; /* private_bytes for each rank */
    size_t private_bytes;
    size_t largest_result_bytes;
} qc_group;

/* With room for every step. Close the group even if this fails. */
qc_status qc_group_open(qc_group *group, const qc_series *series, const qc_step *steps,
                        qc_parallel_fn *parallel);
void qc_group_close(qc_group *group);

/* Stands for all ranks leaving and joining again. */
void qc_group_renew(qc_group *group);

qc_tensors qc_group_tensors(const qc_group *group, const qc_step *step, int rank);

uint8_t *qc_group_address(const qc_group *group, qc_bytes bytes);

/* False if the address is neither in a window nor in this rank's private memory. */
bool qc_group_locate(const qc_group *group, int rank, const void *start, size_t count,
                     qc_bytes *bytes);

#endif
