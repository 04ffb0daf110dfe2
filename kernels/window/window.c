#include "window/window.h"

#include <sys/mman.h>

#include "layout/partition.h"
#include "platform/memory.h"
#include "platform/sysfs.h"
#include "window/health.h"
#include "window/rendezvous.h"

/* About a time slice. After a sleep a hypervisor may wake two ranks on one core; with a shorter
 * spin they then stay there, and put each other to sleep in every call. */
enum { SPIN_NS = 4000000 };

static size_t file_bytes(const qc_windows *windows) {
    return (size_t)windows->ranks * windows->stride_bytes;
}

static qc_status create_file(const qc_windows *windows, int *file) {
    /* A cgroup answers a shortage with the OOM killer rather than with an error, so look first. */
    const size_t needed = (size_t)windows->ranks * windows->used_bytes;
    const size_t available = qc_available_memory_bytes();
    if (needed > available)
        return qc_fail(QC_ERROR_MEMORY,
                       "the group needs %zu MiB of shared memory, and %zu MiB are available",
                       qc_divide_up(needed, 1 << 20), available >> 20);
    return qc_memory_create(file_bytes(windows), file);
}

static void note_cpus(qc_cpu_set *cpus, const qc_comm_options *options) {
    bool all_pinned = options->cpus;
    for (int i = 0; all_pinned && i < options->workers; i++)
        all_pinned = options->cpus[i] >= 0;
    if (!all_pinned) {
        qc_allowed_cpus(cpus);
        return;
    }
    for (int i = 0; i < options->workers; i++)
        cpus->words[options->cpus[i] / 64] |= UINT64_C(1) << options->cpus[i] % 64;
}

static qc_status reserve_window(qc_windows *windows, const qc_comm_options *options, int file,
                                qc_warnings *warnings) {
    qc_status status = qc_memory_map(file, file_bytes(windows), &windows->base);
    if (status) return status;

    uint8_t *const own = qc_window(windows, windows->rank);
    const size_t bytes = options->huge_pages ? windows->stride_bytes : windows->used_bytes;
    windows->bound = !options->memory_node_count ||
                     qc_memory_bind(own, bytes, options->memory_nodes, options->memory_node_count);
    if (!windows->bound) {
        qc_fail_errno("bind shared memory to a NUMA node");
        qc_warn(warnings, "%s; it is left unbound", qc_last_error());
    }
    status = qc_memory_reserve(file, (size_t)(own - windows->base), bytes);
    if (status) return status;

    qc_memory_prefault(own, bytes, true);
    if (options->huge_pages && !qc_memory_make_huge(own, bytes))
        qc_warn(warnings, "the kernel did not grant huge pages for shared memory");
    note_cpus(&qc_window_header(windows, windows->rank)->cpus, options);
    return QC_OK;
}

/* With more threads than CPUs, spinning only delays the thread that is waited for. */
static bool is_crowded(const qc_windows *windows) {
    int cpus = 0;
    for (int word = 0; word < QC_MAX_CPUS / 64; word++) {
        uint64_t used = 0;
        for (int rank = 0; rank < windows->ranks; rank++)
            used |= qc_window_header(windows, rank)->cpus.words[word];
        cpus += __builtin_popcountll(used);
    }
    return windows->ranks * windows->workers > cpus;
}

static void lay_out(qc_windows *windows, const qc_comm_options *options) {
    const size_t buffer_room = options->buffer_bytes ? options->buffer_bytes + QC_STAGGER_BYTES : 0;
    const size_t used_bytes = (size_t)options->workers * options->window_bytes +
                              qc_round_up(buffer_room, QC_RING_UNIT_BYTES);
    *windows = (qc_windows){
        .rank = options->rank,
        .ranks = options->ranks,
        .workers = options->workers,
        .ring_bytes = options->window_bytes,
        .slot_bytes = qc_slot_bytes(options->window_bytes),
        .buffer_bytes = options->buffer_bytes,
        .used_bytes = used_bytes,
        .stride_bytes = qc_round_up(used_bytes, QC_HUGE_PAGE_BYTES),
        .timeout_ns = options->timeout_ms * QC_MILLISECOND_NS,
        .interrupt = options->interrupt,
        .context = options->context,
        .lifeline = {-1, -1},
    };
    for (int rank = 0; rank < QC_MAX_RANKS; rank++) {
        windows->watched[rank] = -1;
        windows->labels[rank] = rank;
    }
}

static void unmap(qc_windows *windows) {
    if (windows->base) munmap(windows->base, file_bytes(windows));
    windows->base = NULL;
}

qc_status qc_windows_open(qc_windows *windows, const qc_comm_options *options,
                          qc_warnings *warnings) {
    lay_out(windows, options);
    qc_status status = qc_lifeline_open(&windows->lifeline);
    if (status) return status;

    qc_meeting meeting;
    int file = -1;
    status = qc_meeting_gather(&meeting, options, windows->lifeline.watched);
    if (!status && options->rank == 0) status = create_file(windows, &file);
    if (!status) status = qc_meeting_share(&meeting, &file, windows->watched);
    if (!status) status = reserve_window(windows, options, file, warnings);
    status = qc_meeting_close(&meeting, status);
    qc_close(&file);
    if (status) {
        unmap(windows); /* the pages may not exist, so closing must not write to them */
        return status;
    }

    for (int rank = 0; rank < windows->ranks; rank++)
        qc_memory_prefault(qc_window(windows, rank), windows->used_bytes, false);
    windows->spin_ns = is_crowded(windows) ? 0 : SPIN_NS;
    return QC_OK;
}

void qc_windows_close(qc_windows *windows) {
    if (windows->base) qc_health_leave(windows);
    unmap(windows);
    for (int rank = 0; rank < windows->ranks; rank++)
        qc_close(&windows->watched[rank]);
    qc_close(&windows->lifeline.watched);
    qc_close(&windows->lifeline.held);
}
