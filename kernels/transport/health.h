/* Whether a communicator can go on. The first failure is kept in the rank's window, so that its
 * other workers, its peers and its later calls all give the same reason. */
#ifndef QC_TRANSPORT_HEALTH_H
#define QC_TRANSPORT_HEALTH_H

#include "platform/wait.h"
#include "transport/window.h"

static inline bool qc_health_is_good(const qc_windows *windows) {
    return !windows->mapping.inherited &&
           atomic_load_explicit(&qc_window_header(windows, windows->rank)->state,
                                memory_order_relaxed) == QC_ALIVE;
}

/* Breaks the communicator, with this thread's last error as the reason. */
void qc_health_fail(const qc_windows *windows, qc_status status);

/* Fails with the reason why this rank broke. No worker may be running. */
qc_status qc_health_failure(const qc_windows *windows);

/* Looks for a reason to stop waiting for this global rank. A rank of this host that is gone
 * may have finished the call first. Then every flag here is set, so look at it once more before
 * giving up; but a `remote` rank may still be on its way, so only failures and deaths count. */
qc_status qc_health_poll(const qc_windows *windows, int awaited, qc_timeout *timeout, bool remote);

/* Fails if a rank of this host has. Its call has then returned, or soon will, without waiting for
 * readers, so what was read from its buffer before this may have been rewritten. */
qc_status qc_health_confirm_reads(const qc_windows *windows);

void qc_health_leave(const qc_windows *windows);

#endif
