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

/* Marks the communicator as failed, so that every later call on it fails too. The reason that is
 * kept is `status` and this thread's qc_last_error(). */
void qc_health_fail(const qc_windows *windows, qc_status status);

/* Returns the error that broke this rank's communicator, and sets its message for qc_last_error().
 * Call this only while no worker is running. */
qc_status qc_health_failure(const qc_windows *windows);

/* Returns an error if a wait for rank `awaited` (numbered across all hosts) should end: a rank of
 * this host has failed, died or left, the wait is interrupted, or `timeout` has expired.
 *
 * A rank may have sent its message just before it left, so the caller must check for the message
 * again before giving up. If the awaited rank is on another host (`remote`), a local rank that has
 * merely left is no error, since the awaited packet may still arrive. */
qc_status qc_health_poll(const qc_windows *windows, int awaited, qc_timeout *timeout, bool remote);

/* Returns an error if any rank of this host has failed. Call this after reading a peer's input
 * directly from its shared memory (qc_comm_buffer()). A failed peer does not wait for its readers,
 * so its program may have overwritten the input during the read. */
qc_status qc_health_confirm_reads(const qc_windows *windows);

void qc_health_leave(const qc_windows *windows);

#endif
