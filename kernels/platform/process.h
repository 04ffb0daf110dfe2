/* Identifies processes and detects their exit, even across PID namespaces. */
#ifndef QC_PLATFORM_PROCESS_H
#define QC_PLATFORM_PROCESS_H

#include "platform/error.h"

uint64_t qc_process_identity(void);

/* Lets other processes detect this one's exit. They are sent the descriptor `watched`, which
 * becomes readable when this process exits. If `watched` is a pipe rather than a pidfd, `held` is
 * its write end, which stays in this process. */
typedef struct qc_exit_watch {
    int watched;
    int held;
} qc_exit_watch;

qc_status qc_exit_watch_open(qc_exit_watch *exit_watch);
bool qc_has_exited(int watched);

/* Closes a descriptor unless it is -1, and sets it to -1. */
void qc_close(int *descriptor);

#endif
