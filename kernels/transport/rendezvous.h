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
    int sockets[QC_MAX_RANKS];      /* by peer: rank 0 has all, the others only sockets[0] */
    int exit_watches[QC_MAX_RANKS]; /* on rank 0: descriptors that signal each rank's exit */
    uint64_t processes[QC_MAX_RANKS];
    qc_file_layout layout; /* replaced by rank 0's layout in qc_meeting_share() */
} qc_meeting;

void qc_meeting_open(qc_meeting *meeting, const qc_comm_options *options, qc_file_layout layout);

/* On rank 0, waits until all ranks have connected, and fails if their options differ. On any other
 * rank, connects to rank 0, sends this rank's options, and returns without waiting for an
 * answer. */
qc_status qc_meeting_gather(qc_meeting *meeting, int exit_watch);

/* Gives every rank the shared file, and descriptors that tell when the other processes exit. */
qc_status qc_meeting_share(qc_meeting *meeting, int *file, int *watched);

/* Ends the meeting, and must be called even after a failure. It returns QC_OK only if every rank
 * passed QC_OK as `status`, and otherwise tells each rank the reason. */
qc_status qc_meeting_close(qc_meeting *meeting, qc_status status);

#endif
