#include "transport/health.h"

#include <inttypes.h>
#include <stdio.h>

#include "transport/access.h"

/* Wakes the peers that are asleep waiting for this rank's messages, so that they notice at once
 * that this rank has failed or left. */
static void wake_peers(const qc_windows *windows) {
    for (int worker = 0; worker < windows->workers; worker++) {
        qc_ring *ring = qc_window_ring(windows, windows->rank, worker);
        for (int slot = 0; slot < QC_RING_SLOTS; slot++)
            qc_wake_sleepers(&ring->slots[slot].flag, &ring->sleepers);
    }
}

static bool leave_alive_for(qc_rank_header *header, qc_state next) {
    uint32_t alive = QC_ALIVE;
    return atomic_compare_exchange_strong(&header->state, &alive, next);
}

void qc_health_fail(const qc_windows *windows, qc_status status) {
    qc_rank_header *own = qc_window_header(windows, windows->rank);
    if (!leave_alive_for(own, QC_FAILING)) return;
    own->failure = status;
    snprintf(own->message, sizeof own->message, "%s", qc_last_error());
    atomic_store_explicit(&own->state, QC_FAILED, memory_order_release);
    /* Once this rank has failed, its program may overwrite an input that peers are still reading
     * from shared memory. This fence makes the failure visible before those writes. It pairs with
     * the fence in qc_health_confirm_reads(). */
    atomic_thread_fence(memory_order_seq_cst);
    wake_peers(windows);
}

/* Returns the error that a failed rank recorded in its window. Callers report this error in
 * preference to "a rank has left", since ranks may have left only because of the failure. */
static qc_status failure_of(const qc_windows *windows, int rank) {
    const qc_rank_header *header = qc_window_header(windows, rank);
    const bool theirs = header->failure == QC_ERROR_INTERRUPTED && rank != windows->rank;
    return qc_fail(theirs ? QC_ERROR_PEER_LOST : header->failure, "%.*s", QC_MESSAGE_BYTES - 1,
                   header->message);
}

qc_status qc_health_failure(const qc_windows *windows) {
    if (windows->mapping.inherited ||
        atomic_load(&qc_window_header(windows, windows->rank)->state) != QC_FAILED)
        return qc_fail(QC_ERROR_ARGUMENT, "a qc_comm does not survive fork()");
    return failure_of(windows, windows->rank);
}

qc_status qc_health_confirm_reads(const qc_windows *windows) {
    atomic_thread_fence(memory_order_acquire);
    for (int rank = 0; rank < windows->ranks; rank++)
        if (qc_flag_load(&qc_window_header(windows, rank)->state, memory_order_acquire) ==
            QC_FAILED)
            return failure_of(windows, rank);
    return QC_OK;
}

static qc_status look_at_ranks(const qc_windows *windows, bool only_dead) {
    int gone = -1;
    bool died = false;
    for (int rank = 0; rank < windows->ranks; rank++) {
        const qc_rank_header *header = qc_window_header(windows, rank);
        const bool ended = qc_has_exited(windows->watched[rank]);
        const qc_state state = atomic_load_explicit(&header->state, memory_order_acquire);
        if (state == QC_FAILED) return failure_of(windows, rank);
        if (!died && (ended || state == QC_LEFT)) {
            gone = rank;
            died = state != QC_LEFT;
        }
    }
    if (gone < 0 || (only_dead && !died)) return QC_OK;
    return qc_fail(QC_ERROR_PEER_LOST, "rank %d %s", windows->global_ranks[gone],
                   died ? "has died" : "has left the communicator");
}

qc_status qc_health_poll(const qc_windows *windows, int awaited, qc_timeout *timeout, bool remote) {
    const qc_status status = look_at_ranks(windows, remote);
    if (status) return status;
    if (windows->interrupt && windows->interrupt(windows->context))
        return qc_fail(QC_ERROR_INTERRUPTED, "rank %d was interrupted",
                       windows->global_ranks[windows->rank]);
    if (qc_timeout_left_ns(timeout) > 0) return QC_OK;
    return qc_fail(QC_ERROR_TIMEOUT, "rank %d did not answer within %" PRId64 " ms", awaited,
                   windows->timeout_ns / QC_MILLISECOND_NS);
}

void qc_health_leave(const qc_windows *windows) {
    if (leave_alive_for(qc_window_header(windows, windows->rank), QC_LEFT)) wake_peers(windows);
}
