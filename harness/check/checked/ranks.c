#include "checked/ranks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "checked/data.h"
#include "collective/comm.h"
#include "platform/cgroup.h"
#include "platform/memory.h"
#include "platform/wait.h"

/* Small windows keep 64 ranks cheap, and make automatic chunks go round the ring. */
enum { LEAST_WINDOW_BYTES = 128 << 10 };

/* Replaces the library's, by way of the prefix. Nothing is timed here, and most pages of most
 * mappings are never used. */
void qc_memory_prefault(void *start, size_t bytes, bool for_writing) {
    (void)start, (void)bytes, (void)for_writing;
}

static qc_status size_group(qc_group *group, const qc_series *series, const qc_step *steps,
                            qc_comm_options *options) {
    for (const qc_step *step = steps; step < steps + qc_series_length(series); step++) {
        const qc_status status = qc_size_options(options, series->protocol, step->op, &step->call);
        if (status) return status;
        for (int rank = 0; rank < group->ranks; rank++) {
            const qc_tensors tensors = qc_tensors_place(step, group->ranks, rank, 0);
            options->buffer_bytes =
                qc_max(options->buffer_bytes, qc_tensors_end(&tensors, qc_window_region(rank)));
            group->private_bytes =
                qc_max(group->private_bytes, qc_tensors_end(&tensors, qc_private_region(rank)));
        }
        group->largest_result_bytes =
            qc_max(group->largest_result_bytes, qc_result_bytes(step, group->ranks));
    }
    group->private_bytes = qc_round_up(group->private_bytes + 1, QC_CACHE_LINE);

    const size_t rank_bytes = group->private_bytes + options->buffer_bytes +
                              (size_t)options->workers * options->window_bytes;
    const size_t needed = (size_t)group->ranks * rank_bytes + 2 * group->largest_result_bytes;
    const size_t available = qc_available_memory_bytes("");
    if (needed <= available) return QC_OK;
    return qc_fail(QC_ERROR_MEMORY, "the tensors and windows need %zu MiB, and %zu MiB are free",
                   qc_divide_up(needed, 1 << 20), available >> 20);
}

typedef struct joining {
    qc_comm_options options;
    qc_comm **comm;
    pthread_t thread;
    qc_status status;
    char message[QC_MESSAGE_BYTES];
} joining;

static void *join_group(void *argument) {
    joining *rank = argument;
    rank->status = qc_comm_create(&rank->options, rank->comm);
    snprintf(rank->message, sizeof rank->message, "%s", qc_last_error());
    return NULL;
}

/* Joining blocks in the kernel, so it takes real threads. */
static qc_status join_all(qc_group *group, const qc_comm_options *options) {
    joining ranks[QC_MAX_RANKS];
    int started = 0;
    for (; started < group->ranks; started++) {
        joining *rank = &ranks[started];
        *rank = (joining){.options = *options, .comm = &group->comms[started]};
        rank->options.rank = started;
        if (pthread_create(&rank->thread, NULL, join_group, rank) != 0) break;
    }
    qc_status status = QC_OK;
    if (started < group->ranks) status = qc_fail(QC_ERROR_SYSTEM, "cannot start a thread");
    for (joining *rank = ranks; rank < ranks + started; rank++) {
        pthread_join(rank->thread, NULL);
        if (!status && rank->status) status = qc_fail(rank->status, "%s", rank->message);
    }
    return status;
}

qc_status qc_group_open(qc_group *group, const qc_series *series, const qc_step *steps,
                        qc_parallel_fn *parallel) {
    *group = (qc_group){.ranks = series->ranks};
    char name[64];
    snprintf(name, sizeof name, "check-%d-%llx", (int)getpid(), (unsigned long long)qc_now_ns());
    qc_comm_options options = {sizeof options,
                               .name = name,
                               .ranks = series->ranks,
                               .workers = series->workers,
                               .window_bytes = LEAST_WINDOW_BYTES,
                               .isa = series->isa,
                               .profile = "",
                               .parallel = parallel};
    qc_status status = size_group(group, series, steps, &options);
    if (!status) status = join_all(group, &options);
    if (status) return status;

    /* With a mapping per rank, each would take its own fault on every page. */
    group->windows = &group->comms[0]->windows;
    for (int rank = 0; rank < group->ranks; rank++) {
        group->own_mappings[rank] = group->comms[rank]->windows.base;
        group->comms[rank]->windows.base = group->windows->base;
        qc_comm_set_variant(group->comms[rank], (qc_variant){.protocol = series->protocol});
    }
    group->private_memory = calloc((size_t)group->ranks, group->private_bytes);
    return group->private_memory ? QC_OK : qc_fail(QC_ERROR_MEMORY, "cannot allocate the tensors");
}

void qc_group_close(qc_group *group) {
    for (int rank = 0; rank < group->ranks; rank++) {
        if (group->windows) group->comms[rank]->windows.base = group->own_mappings[rank];
        qc_comm_destroy(group->comms[rank]);
    }
    free(group->private_memory);
}

void qc_group_renew(qc_group *group) {
    for (int rank = 0; rank < group->ranks; rank++) {
        qc_comm *comm = group->comms[rank];
        comm->custom_calls = 0;
        qc_window_header(group->windows, rank)->state = QC_ALIVE;
        for (int worker = 0; worker < group->windows->workers; worker++) {
            comm->counts[worker] = (qc_message_counts){0};
            for (int slot = 0; slot < QC_RING_SLOTS; slot++)
                qc_window_ring(group->windows, rank, worker)->slots[slot].flag = 0;
        }
    }
}

qc_tensors qc_group_tensors(const qc_group *group, const qc_step *step, int rank) {
    const qc_windows *windows = group->windows;
    return qc_tensors_place(step, group->ranks, rank,
                            (size_t)(qc_window_buffer(windows, rank) - qc_window(windows, rank)));
}

uint8_t *qc_group_address(const qc_group *group, qc_bytes bytes) {
    const int rank = qc_region_rank(bytes.region);
    if (bytes.region == qc_window_region(rank))
        return qc_window(group->windows, rank) + bytes.first;
    return group->private_memory + (size_t)rank * group->private_bytes + bytes.first;
}

bool qc_group_locate(const qc_group *group, int rank, const void *start, size_t count,
                     qc_bytes *bytes) {
    const size_t stride = group->windows->stride_bytes;
    const size_t shared = (uintptr_t)start - (uintptr_t)group->windows->base;
    if (shared / stride < (size_t)group->ranks) {
        *bytes = (qc_bytes){qc_window_region((int)(shared / stride)), shared % stride, count};
        return true;
    }
    *bytes = (qc_bytes){qc_private_region(rank), 0, count};
    bytes->first = (uintptr_t)start - (uintptr_t)qc_group_address(group, *bytes);
    return bytes->first < group->private_bytes;
}
