/* Telling processes apart and seeing them end, across PID namespaces too. */
#ifndef QC_PLATFORM_PROCESS_H
#define QC_PLATFORM_PROCESS_H

#include "platform/error.h"

uint64_t qc_process_identity(void);

/* `watched` is for other processes, and becomes ready when this one ends. `held` stays here. */
typedef struct qc_lifeline {
    int watched;
    int held;
} qc_lifeline;

qc_status qc_lifeline_open(qc_lifeline *lifeline);
bool qc_lifeline_is_cut(int watched);

/* Closes a descriptor unless it is -1, and makes it -1. */
void qc_close(int *descriptor);

#endif
