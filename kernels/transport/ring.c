#include "transport/ring.h"

#include "transport/spin.h"

qc_status qc_ring_wait(const qc_windows *windows, int rank, int worker,
                       const _Atomic uint32_t *flag, uint32_t seen) {
#ifdef QC_CHECKED
    (void)worker;
    if (qc_hook_wait(flag, seen, QC_HERE)) return QC_OK;
    return qc_fail(QC_ERROR_TIMEOUT, "rank %d did not answer", windows->global_ranks[rank]);
#else
    int64_t spin_ns = qc_spin_start(windows, worker, flag, seen);
    if (QC_LOAD(flag) != seen) return QC_OK;

    _Atomic uint32_t *sleepers = &qc_window_ring(windows, rank, worker)->sleepers;
    for (qc_timeout timeout = qc_timeout_start(windows->timeout_ns);;) {
        const int64_t step_ns = qc_shorter_ns(QC_POLL_NS, timeout.left_ns);
        const int64_t spun_ns = qc_shorter_ns(spin_ns, step_ns);
        spin_ns -= spun_ns;
        if (qc_spin_while(flag, seen, spun_ns)) return QC_OK;
        if (spun_ns < step_ns) qc_sleep_while(flag, seen, sleepers, step_ns - spun_ns);
        if (QC_LOAD(flag) != seen) return QC_OK;

        const qc_status status =
            qc_health_poll(windows, windows->global_ranks[rank], &timeout, false);
        if (status == QC_ERROR_INTERRUPTED) return status;
        if (status) return QC_LOAD(flag) != seen ? QC_OK : status;
    }
#endif
}
