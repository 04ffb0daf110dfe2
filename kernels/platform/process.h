/* Telling processes apart and seeing them end, across PID namespaces too. */
#ifndef QC_PLATFORM_PROCESS_H
#define QC_PLATFORM_PROCESS_H

#include "platform/error.h"

uint64_t qc_process_identity(void);

/* `watched` is for other processes, and becomes ready when this one ends. `held` stays here. */
typedef struct qc_exit_watch {
    int watched;
    int held;
} qc_exit_watch;

qc_status qc_exit_watch_open(qc_exit_watch *exit_watch);
bool qc_has_exited(int watched);

/* Closes a descriptor unless it is -1, and makes it -1. */
void qc_close(int *descriptor);

#endif
