#include "window/ring.h"

qc_status qc_ring_wait(const qc_windows *windows, int rank, int worker,
                       const _Atomic uint32_t *flag, uint32_t seen) {
#ifdef QC_CHECKED
    (void)worker;
    if (qc_hook_wait(flag, seen, QC_HERE)) return QC_OK;
    return qc_fail(QC_ERROR_TIMEOUT, "rank %d did not answer", windows->labels[rank]);
#else
    if (qc_spin_while(flag, seen, windows->spin_ns)) return QC_OK;

    _Atomic uint32_t *sleepers = &qc_window_ring(windows, rank, worker)->sleepers;
    const int64_t started_ns = qc_now_ns();
    for (qc_status status = QC_OK;;) {
        if (!status) qc_sleep_while(flag, seen, sleepers, QC_PATROL_MS * QC_MILLISECOND_NS);
        const bool interrupted = status == QC_ERROR_INTERRUPTED;
        if (!interrupted && atomic_load_explicit(flag, memory_order_relaxed) != seen) return QC_OK;
        if (status) return status;
        status = qc_health_patrol(windows, windows->labels[rank], started_ns, false);
    }
#endif
}
