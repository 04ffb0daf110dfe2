/* Tracks whether a communicator can go on. The first failure is kept in the rank's window, so that
 * its other workers, its peers and its later calls all give the same reason. */
#ifndef QC_TRANSPORT_HEALTH_H
#define QC_TRANSPORT_HEALTH_H

#include "platform/wait.h"
#include "transport/window.h"

static inline bool qc_health_is_good(const qc_windows *windows) {
    return !windows->mapping.inherited &&
           QC_LOAD(&qc_window_header(windows, windows->rank)->state) == QC_ALIVE;
}

/* Breaks the communicator, with this thread's last error as the reason. */
void qc_health_fail(const qc_windows *windows, qc_status status);

/* Fails with the error that broke this rank's communicator. No worker may be running. */
qc_status qc_health_failure(const qc_windows *windows);

/* Looks for a reason to stop waiting for the rank `awaited`, which is numbered across all hosts. A
 * rank of this host that is gone may have finished the call first, so the caller looks at its flag
 * once more before giving up. If the awaited rank is `remote`, its packet may still be on its way
 * after ranks here have left, so only their failures and deaths count. */
qc_status qc_health_poll(const qc_windows *windows, int awaited, qc_timeout *timeout, bool remote);

/* Fails if any rank of this host has failed. A failed rank's call returns without waiting for its
 * readers, so what was just read from its buffer may have been rewritten. */
qc_status qc_health_confirm_reads(const qc_windows *windows);

void qc_health_leave(const qc_windows *windows);

#endif
