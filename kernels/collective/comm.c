#include "collective/comm.h"

#include <stdlib.h>
#include <string.h>

#include "transport/spin.h"
#include "tuning/rule.h"

const char *qc_version(void) {
    return QC_VERSION;
}

/* Does the part of creating a communicator that involves no other rank. It also changes
 * options->rank and options->ranks to count only the ranks on this host. */
static qc_status prepare(qc_comm *comm, qc_comm_options *options) {
    comm->kernels = comm->overrides.kernels = qc_kernels_for(options->isa);
    if (!comm->kernels)
        return qc_fail(QC_ERROR_UNSUPPORTED, "this CPU lacks %s", qc_isa_names[options->isa]);

    const size_t counts_bytes = (size_t)options->workers * sizeof(qc_message_counts);
    comm->counts = aligned_alloc(alignof(qc_message_counts), counts_bytes);
    comm->placement = strdup(options->placement);
    if (!comm->counts || !comm->placement) return qc_fail_errno("allocate the communicator");
    memset(comm->counts, 0, counts_bytes);

    comm->rank = options->rank;
    comm->ranks = options->ranks;
    options->rank = qc_local_rank(comm, comm->rank);
    if (comm->link) options->ranks = comm->link->host_ranks[comm->link->host_of[comm->rank]];
    comm->setting = qc_setting_here(options);
    comm->setting.spans_hosts = comm->link;
    comm->setting.fills_slots = comm->link && comm->link->wants_full_slots;
    if (!options->profile || !options->profile[0]) return QC_OK;
    return qc_profile_load(options->profile, comm->kernels->isa, comm->placement, &comm->profile,
                           &comm->warnings);
}

static qc_status start_workers(qc_comm *comm, const qc_comm_options *options) {
    comm->parallel = options->parallel;
    comm->parallel_context = options->context;
    if (options->parallel) { /* The caller's threads may not be ready to run a task yet. */
        qc_note_worker_cpus(&comm->windows, 0);
        return QC_OK;
    }
    const qc_status status =
        qc_pool_create(options->workers, options->cpus, &comm->pool, &comm->warnings);
    comm->parallel = qc_pool_run;
    comm->parallel_context = comm->pool;
    if (!status) qc_pool_run(comm->pool, options->workers, qc_note_worker_cpus, &comm->windows);
    return status;
}

static qc_status meet(qc_comm *comm, const qc_comm_options *options) {
    qc_packed_tuning own, leaders = {0};
    qc_status status = qc_pack_tuning(comm, &own);
    if (status) return status;
    qc_meeting meeting;
    status = qc_windows_open(&comm->windows, &meeting, options, own, &leaders, &comm->warnings);
    /* Across hosts, rank 0's profile arrives later, over the network (see join_hosts.c). */
    if (!status && !comm->link) status = qc_follow_tuning(comm, leaders);
    if (!status) status = start_workers(comm, options);
    free(own.start);
    free(leaders.start);
    return qc_windows_confirm(&comm->windows, &meeting, status);
}

static qc_status join(qc_comm *comm, const qc_comm_options *options) {
    const qc_status status = meet(comm, options);
    if (status) return status;

    qc_windows *windows = &comm->windows;
    for (int rank = 0; rank < comm->ranks; rank++)
        if (qc_local_rank(comm, rank) >= 0) windows->global_ranks[qc_local_rank(comm, rank)] = rank;
    if (comm->pool) qc_pool_set_spin(comm->pool, qc_spin_start, windows);
    qc_warn_if_confined(windows, options->cpus, &comm->warnings);

    qc_cpu_set cpus;
    qc_comm_cpus(windows, &cpus);
    comm->l3_count = qc_l3_count(qc_l3_map_here(), &cpus, windows->ranks * windows->workers);
    return QC_OK;
}

qc_status qc_comm_create_linked(const qc_comm_options *given, qc_link *link, qc_comm **comm) {
    qc_comm *made = comm ? aligned_alloc(alignof(qc_comm), sizeof *made) : NULL;
    if (!made) {
        if (link) link->destroy(link);
        return comm ? qc_fail(QC_ERROR_MEMORY, "cannot allocate the communicator")
                    : qc_fail(QC_ERROR_ARGUMENT, "the place for the qc_comm is NULL");
    }
    memset(made, 0, sizeof *made);
    made->link = link;
    made->plan = made->plans.kept;

    qc_comm_options options;
    qc_status status = qc_read_options(given, &options);
    if (!status) status = qc_settle_options(&options);
    if (!status) status = prepare(made, &options);
    if (!status) status = join(made, &options);
    if (!status) qc_record_start(made);
    if (status) qc_comm_destroy(made);
    *comm = status ? NULL : made;
    return status;
}

qc_status qc_comm_create(const qc_comm_options *options, qc_comm **comm) {
    return qc_comm_create_linked(options, NULL, comm);
}

void qc_comm_destroy(qc_comm *comm) {
    if (!comm) return;
    const bool inherited = comm->windows.ranks && qc_windows_are_inherited(&comm->windows);
    qc_record_stop(comm, inherited);
    qc_pool_destroy(comm->pool, inherited);
    if (comm->link && !inherited) comm->link->destroy(comm->link);
    if (comm->windows.ranks) qc_windows_close(&comm->windows);
    free(comm->profile);
    free(comm->placement);
    free(comm->counts);
    free(comm);
}

void qc_comm_override(qc_comm *comm, qc_overrides overrides) {
    if (!overrides.kernels) overrides.kernels = comm->kernels;
    for (int i = 0; overrides.algorithm != comm->overrides.algorithm && i < QC_KEPT_PLANS; i++)
        comm->plans.kept[i].valid = false;
    comm->overrides = overrides;
}

qc_caches qc_comm_caches(const qc_comm *comm) {
    qc_caches all = comm->setting.caches;
    all.l3_bytes *= (size_t)comm->l3_count;
    return qc_usable_caches(all, comm->windows.ranks * comm->windows.workers);
}

uint64_t qc_comm_sent_bytes(const qc_comm *comm) {
    uint64_t bytes = 0;
    for (int worker = 0; worker < comm->windows.workers; worker++)
        bytes += comm->counts[worker].sent_bytes;
    return bytes;
}

const char *qc_comm_warnings(const qc_comm *comm) {
    if (!comm) return "";
    qc_record_warn((qc_comm *)comm);
    return comm->warnings.text;
}

void *qc_comm_buffer(qc_comm *comm) {
    if (!comm || !comm->windows.buffer_bytes) return NULL;
    return qc_window_buffer(&comm->windows, comm->windows.rank);
}
