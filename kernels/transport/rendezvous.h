/* How ranks find each other. Rank 0 listens on the communicator's name and the others connect to
 * it. The name is free again, and the sockets are closed, before any rank has its qc_comm. */
#ifndef QC_TRANSPORT_RENDEZVOUS_H
#define QC_TRANSPORT_RENDEZVOUS_H

#include "platform/error.h"
#include "platform/wait.h"

/* What rank 0 decides about the shared file. */
typedef struct qc_file_layout {
    uint64_t stride_bytes;
    uint64_t tuning_bytes;
} qc_file_layout;

typedef struct qc_meeting {
    const qc_comm_options *options;
    qc_timeout timeout;
    int sockets[QC_MAX_RANKS];      /* to each rank that this one talks to */
    int exit_watches[QC_MAX_RANKS]; /* only rank 0 collects these */
    uint64_t processes[QC_MAX_RANKS];
    qc_file_layout layout; /* rank 0's, once the file is shared */
} qc_meeting;

void qc_meeting_open(qc_meeting *meeting, const qc_comm_options *options, qc_file_layout layout);

/* On rank 0 this returns when all ranks have come with the same options. On the others it returns
 * once they have said hello. */
qc_status qc_meeting_gather(qc_meeting *meeting, int exit_watch);

/* Gives every rank the shared file, and descriptors that tell when the other processes exit. */
qc_status qc_meeting_share(qc_meeting *meeting, int *file, int *watched);

/* Ends the meeting, and must be called even after a failure. It returns QC_OK only if every rank
 * passed QC_OK as `status`, and otherwise tells each rank the reason. */
qc_status qc_meeting_close(qc_meeting *meeting, qc_status status);

#endif
