#include "transport/window.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "platform/cgroup.h"
#include "platform/sizes.h"
#include "transport/health.h"

/* The distance between windows is a multiple of this, the usual size of a huge page. If rank 0 asks
 * for huge pages, the system's actual huge page size is used instead. */
enum { LEAST_STRIDE_BYTES = 2 << 20 };

static size_t mapped_bytes(const qc_windows *windows) {
    return (size_t)windows->ranks * windows->stride_bytes;
}

static size_t reserved_bytes(const qc_windows *windows, const qc_comm_options *options) {
    return options->huge_pages ? windows->stride_bytes : windows->used_bytes;
}

/* Creates the shared-memory file. It holds all the windows, followed by the bytes of `tuning`. */
static qc_status create_file(qc_windows *windows, const qc_comm_options *options,
                             qc_packed_tuning tuning) {
    /* Check that the memory is available before taking it. Exceeding a cgroup's memory limit gives
     * no error, but starts the OOM killer. */
    const size_t needed = (size_t)windows->ranks * reserved_bytes(windows, options);
    const size_t available = qc_available_memory_bytes("");
    if (needed > available)
        return qc_fail(QC_ERROR_MEMORY,
                       "the communicator needs %zu MiB of shared memory, and %zu MiB are available",
                       qc_divide_up(needed, 1 << 20), available >> 20);
    const size_t end = mapped_bytes(windows);
    const qc_status status = qc_memory_create(end + tuning.bytes, &windows->file);
    if (status) return status;
    errno = ENOSPC; /* reported if pwrite() writes too little, which sets no errno */
    if (pwrite(windows->file, tuning.start, tuning.bytes, (off_t)end) == (ssize_t)tuning.bytes)
        return QC_OK;
    return qc_fail_errno("write to shared memory");
}

static qc_status read_tuning(const qc_windows *windows, size_t bytes, qc_packed_tuning *tuning) {
    *tuning = (qc_packed_tuning){malloc(bytes), bytes};
    if (tuning->start &&
        pread(windows->file, tuning->start, bytes, (off_t)mapped_bytes(windows)) == (ssize_t)bytes)
        return QC_OK;
    return qc_fail_errno("read rank 0's tuning");
}

static qc_status reserve_window(qc_windows *windows, const qc_comm_options *options,
                                qc_warnings *warnings) {
    const size_t alignment =
        qc_min(windows->stride_bytes & -windows->stride_bytes, qc_huge_page_bytes());
    qc_status status =
        qc_memory_map(&windows->mapping, windows->file, mapped_bytes(windows), alignment);
    if (status) return status;
    windows->base = windows->mapping.start;

    uint8_t *const own = qc_window(windows, windows->rank);
    const size_t bytes = reserved_bytes(windows, options);
    windows->bound = !options->memory_node_count ||
                     qc_memory_bind(own, bytes, options->memory_nodes, options->memory_node_count);
    if (!windows->bound) {
        qc_fail_errno("bind shared memory to a NUMA node");
        qc_warn(warnings, "%s; it is left unbound", qc_last_error());
    }
    status = qc_memory_reserve(windows->file, (size_t)(own - windows->base), bytes);
    if (status) return status;

    qc_memory_prefault(own, bytes, true);
    if (options->huge_pages && !qc_memory_make_huge(own, bytes))
        qc_warn(warnings, "the kernel did not grant huge pages for shared memory");
    return QC_OK;
}

static void lay_out(qc_windows *windows, const qc_comm_options *options) {
    const size_t buffer_room = options->buffer_bytes ? options->buffer_bytes + QC_STAGGER_BYTES : 0;
    const size_t used_bytes = (size_t)options->workers * options->window_bytes +
                              QC_SHORT_RING_BYTES + qc_round_up(buffer_room, QC_RING_UNIT_BYTES);
    *windows = (qc_windows){
        .rank = options->rank,
        .ranks = options->ranks,
        .workers = options->workers,
        .ring_bytes = options->window_bytes,
        .slot_bytes = qc_slot_bytes(options->window_bytes),
        .buffer_bytes = options->buffer_bytes,
        .used_bytes = used_bytes,
        .stride_bytes = qc_round_up(used_bytes, options->huge_pages ? qc_huge_page_bytes()
                                                                    : LEAST_STRIDE_BYTES),
        .file = -1,
        .process = qc_process_identity(),
        .spin_us = options->spin_us,
        .quota_cpus = qc_quota_cpus(""),
        .timeout_ns = options->timeout_ms * QC_MILLISECOND_NS,
        .interrupt = options->interrupt,
        .context = options->context,
        .exit_watch = {-1, -1},
    };
    for (int rank = 0; rank < QC_MAX_RANKS; rank++) {
        windows->watched[rank] = -1;
        windows->global_ranks[rank] = rank;
    }
}

qc_status qc_windows_open(qc_windows *windows, qc_meeting *meeting, const qc_comm_options *options,
                          qc_packed_tuning own, qc_packed_tuning *received, qc_warnings *warnings) {
    lay_out(windows, options);
    qc_meeting_open(meeting, options, (qc_file_layout){windows->stride_bytes, own.bytes});
    qc_status status = qc_exit_watch_open(&windows->exit_watch);
    if (!status) status = qc_meeting_gather(meeting, windows->exit_watch.watched);
    if (!status && options->rank == 0) status = create_file(windows, options, own);
    if (!status) status = qc_meeting_share(meeting, &windows->file, windows->watched);
    if (status) return status;

    windows->stride_bytes = meeting->layout.stride_bytes;
    status = read_tuning(windows, meeting->layout.tuning_bytes, received);
    return status ? status : reserve_window(windows, options, warnings);
}

qc_status qc_windows_confirm(qc_windows *windows, qc_meeting *meeting, qc_status status) {
    /* If this rank has already failed, its window may have no pages, so clear `base` to stop
     * qc_windows_close() from writing there. If a failure comes later, `base` stays set, so that
     * closing tells the ranks that did join that this one has left. */
    if (status) windows->base = NULL;
    status = qc_meeting_close(meeting, status);
    for (int rank = 0; !status && rank < windows->ranks; rank++)
        qc_memory_prefault(qc_window(windows, rank), windows->used_bytes, false);
    return status;
}

/* A fork() sets `inherited` through a pthread_atfork() handler. A raw clone() skips that handler,
 * so the process identity is compared too. */
bool qc_windows_are_inherited(const qc_windows *windows) {
    return windows->mapping.inherited || windows->process != qc_process_identity();
}

void qc_windows_close(qc_windows *windows) {
    if (windows->base && !qc_windows_are_inherited(windows)) qc_health_leave(windows);
    qc_memory_unmap(&windows->mapping);
    qc_close(&windows->file);
    for (int rank = 0; rank < windows->ranks; rank++)
        qc_close(&windows->watched[rank]);
    qc_close(&windows->exit_watch.watched);
    qc_close(&windows->exit_watch.held);
}
