/* How the ranks of a host find each other. Rank 0 listens on a socket named after the communicator,
 * and the others connect to it. The sockets are closed before qc_comm_create() returns on any rank,
 * so the name can be reused at once. */
#ifndef QC_TRANSPORT_RENDEZVOUS_H
#define QC_TRANSPORT_RENDEZVOUS_H

#include "platform/error.h"
#include "platform/wait.h"

/* The layout of the shared-memory file, which rank 0 decides for all ranks: the distance from one
 * window to the next, and the size of the tuning data after the windows. */
typedef struct qc_file_layout {
    uint64_t stride_bytes;
    uint64_t tuning_bytes;
} qc_file_layout;

typedef struct qc_meeting {
    const qc_comm_options *options;
    qc_timeout timeout;
    /* The socket to each other rank, or -1. Ranks other than 0 have only sockets[0]. */
    int sockets[QC_MAX_RANKS];
    int exit_watches[QC_MAX_RANKS]; /* on rank 0: descriptors that signal each rank's exit */
    uint64_t processes[QC_MAX_RANKS];
    qc_file_layout layout; /* replaced by rank 0's layout in qc_meeting_share() */
} qc_meeting;

void qc_meeting_open(qc_meeting *meeting, const qc_comm_options *options, qc_file_layout layout);

/* On rank 0, waits until all ranks have connected, and fails if their options differ. On any other
 * rank, connects to rank 0, sends this rank's options, and returns without waiting for an
 * answer. */
qc_status qc_meeting_gather(qc_meeting *meeting, int exit_watch);

/* Sends rank 0's shared-memory descriptor *file to the other ranks, which receive it in *file. Sets
 * watched[r] to a descriptor that signals the exit of rank r's process, or to -1 if rank r is in
 * this process. */
qc_status qc_meeting_share(qc_meeting *meeting, int *file, int *watched);

/* Closes the sockets, and must be called even after a failure. Returns QC_OK only if every rank
 * passed QC_OK as `status`. Otherwise every rank gets an error with the reason. */
qc_status qc_meeting_close(qc_meeting *meeting, qc_status status);

#endif
