#include "commands/check/checked/ranks.h"

#include <stdlib.h>

#include "base/ranks.h"
#include "commands/check/checked/link.h"
#include "platform/cgroup.h"
#include "platform/memory.h"

/* Small windows save memory with 64 ranks. They also keep `auto` chunks short, so that a call has
 * enough chunks to reuse its slots. */
enum { LEAST_WINDOW_BYTES = 128 << 10 };

/* The checked build skips prefaulting, as nothing is timed and most pages are never touched. */
void qc_memory_prefault(void *start, size_t bytes, bool for_writing) {
    (void)start, (void)bytes, (void)for_writing;
}

static qc_status size_memory(qc_ranks *all, const qc_series *series, const qc_step *steps,
                             qc_comm_options *options) {
    for (const qc_step *step = steps; step < steps + qc_series_length(series); step++) {
        qc_call call = step->call;
        /* Across hosts, the library replaces the hand-over with `auto`, so size the windows for
         * `auto`. */
        if (all->host_of) call.algorithm = QC_ALGORITHM_AUTO;
        const qc_status status = qc_size_options(options, series->protocol, step->op, &call);
        if (status) return status;
        for (int rank = 0; rank < all->count; rank++) {
            const qc_tensors tensors = qc_tensors_place(step, all->count, rank, 0);
            options->buffer_bytes =
                qc_max(options->buffer_bytes, qc_tensors_end(&tensors, qc_window_region(rank)));
            all->private_bytes =
                qc_max(all->private_bytes, qc_tensors_end(&tensors, qc_private_region(rank)));
        }
        const size_t copies = qc_ops[step->op]->sums ? 1 : (size_t)all->count;
        const size_t result_bytes = qc_type_bytes(call.output_type, copies * call.elements);
        all->largest_result_bytes = qc_max(all->largest_result_bytes, result_bytes);
    }
    all->private_bytes = qc_round_up(all->private_bytes + 1, QC_CACHE_LINE);

    const size_t rank_bytes = all->private_bytes + options->buffer_bytes +
                              (size_t)options->workers * options->window_bytes;
    const size_t needed = (size_t)all->count * rank_bytes + 2 * all->largest_result_bytes;
    const size_t available = qc_available_memory_bytes("");
    if (needed <= available) return QC_OK;
    return qc_fail(QC_ERROR_MEMORY, "the tensors and windows need %zu MiB, and %zu MiB are free",
                   qc_divide_up(needed, 1 << 20), available >> 20);
}

static qc_status join(void *context, qc_comm_options *options) {
    qc_ranks *all = context;
    const int rank = options->rank;
    if (!all->host_of) return qc_comm_create(options, &all->comms[rank]);
    AUTO_FREE char *name = text_printf("%s-%d", options->name, all->host_of[rank]);
    options->name = name;
    const qc_status status = qc_pretend_link(all->links, all->host_of, options);
    return status ? status : qc_comm_create_linked(options, all->links[rank], &all->comms[rank]);
}

qc_status qc_ranks_open(qc_ranks *all, const qc_series *series, const qc_step *steps,
                        const int *host_of, qc_parallel_fn *parallel) {
    *all = (qc_ranks){.count = series->ranks, .host_of = series->hosts > 1 ? host_of : NULL};
    qc_comm_options options = {sizeof options,
                               .ranks = series->ranks,
                               .workers = series->workers,
                               .window_bytes = LEAST_WINDOW_BYTES,
                               .isa = series->isa,
                               .profile = "",
                               .parallel = parallel};
    qc_status status = size_memory(all, series, steps, &options);
    if (status) return status;
    /* Creating a communicator blocks in the operating system until all ranks have joined. So
     * ranks_run() calls join() on real threads, not on the checker's simulated ones. */
    problem why;
    status = ranks_run(&options, join, all, &why);
    if (status) return qc_fail(status, "%s", why.text);

    /* Let all ranks of a host use one mapping, so that each page faults only once. */
    for (int rank = 0; rank < all->count; rank++) {
        qc_windows *windows = &all->comms[rank]->windows;
        all->own_mappings[rank] = windows->base;
        windows->base = all->own_mappings[windows->global_ranks[0]];
        windows->interrupt = NULL; /* ranks_run() set this callback, which is no longer valid */
        qc_comm_override(all->comms[rank],
                         (qc_overrides){.algorithm = qc_protocol_algorithm(series->protocol)});
    }
    all->private_memory = calloc((size_t)all->count, all->private_bytes);
    return all->private_memory ? QC_OK : qc_fail(QC_ERROR_MEMORY, "cannot allocate the tensors");
}

void qc_ranks_close(qc_ranks *all) {
    for (int rank = 0; rank < all->count; rank++) {
        if (all->own_mappings[rank]) all->comms[rank]->windows.base = all->own_mappings[rank];
        qc_comm_destroy(all->comms[rank]);
    }
    free(all->private_memory);
}

void qc_ranks_renew(qc_ranks *all) {
    for (int rank = 0; rank < all->count; rank++) {
        qc_comm *comm = all->comms[rank];
        const qc_windows *windows = &comm->windows;
        if (comm->link) qc_pretend_link_renew(comm->link);
        comm->custom_calls = 0;
        qc_window_header(windows, windows->rank)->state = QC_ALIVE;
        for (int worker = 0; worker < windows->workers; worker++) {
            comm->counts[worker] = (qc_message_counts){0};
            for (int slot = 0; slot < QC_RING_SLOTS; slot++)
                qc_window_ring(windows, windows->rank, worker)->slots[slot].flag = 0;
        }
    }
}

qc_tensors qc_ranks_tensors(const qc_ranks *all, const qc_step *step, int rank) {
    const qc_windows *windows = qc_ranks_windows(all, rank);
    const uint8_t *buffer = qc_window_buffer(windows, windows->rank);
    return qc_tensors_place(step, all->count, rank,
                            (size_t)(buffer - qc_window(windows, windows->rank)));
}

uint8_t *qc_ranks_address(const qc_ranks *all, qc_bytes bytes) {
    const int rank = qc_region_rank(bytes.region);
    const qc_windows *windows = qc_ranks_windows(all, rank);
    if (bytes.region == qc_window_region(rank))
        return qc_window(windows, windows->rank) + bytes.first;
    return all->private_memory + (size_t)rank * all->private_bytes + bytes.first;
}

bool qc_ranks_locate(const qc_ranks *all, int rank, const void *start, size_t count,
                     qc_bytes *bytes) {
    const qc_windows *windows = qc_ranks_windows(all, rank);
    const size_t stride = windows->stride_bytes;
    const size_t shared = (uintptr_t)start - (uintptr_t)windows->base;
    if (shared / stride < (size_t)windows->ranks) {
        *bytes = (qc_bytes){qc_window_region(windows->global_ranks[shared / stride]),
                            shared % stride, count};
        return true;
    }
    *bytes = (qc_bytes){qc_private_region(rank), 0, count};
    bytes->first = (uintptr_t)start - (uintptr_t)qc_ranks_address(all, *bytes);
    return bytes->first < all->private_bytes;
}
