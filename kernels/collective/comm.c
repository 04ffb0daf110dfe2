#include "collective/comm.h"

#include <stdlib.h>
#include <string.h>

const char *qc_version(void) {
    return QC_VERSION;
}

/* What can fail without troubling the other ranks. */
static qc_status prepare(qc_comm *comm, const qc_comm_options *options) {
    comm->kernels = comm->variant.kernels = qc_kernels_for(options->isa);
    if (!comm->kernels)
        return qc_fail(QC_ERROR_UNSUPPORTED, "this CPU lacks %s", qc_isa_names[options->isa]);

    const size_t lane_bytes = (size_t)options->workers * sizeof(qc_lane);
    comm->lanes = aligned_alloc(alignof(qc_lane), lane_bytes);
    comm->placement = strdup(options->placement);
    if (!comm->lanes || !comm->placement) return qc_fail_errno("allocate the group");
    memset(comm->lanes, 0, lane_bytes);

    if (!options->profile || !options->profile[0]) return QC_OK;
    return qc_profile_load(options->profile, comm->kernels->isa, &comm->profile, &comm->warnings);
}

static qc_status join(qc_comm *comm, const qc_comm_options *options) {
    qc_status status = qc_windows_open(&comm->windows, options, &comm->warnings);
    if (status) return status;

    comm->rank = comm->link ? comm->link->rank : options->rank;
    comm->ranks = comm->link ? comm->link->ranks : options->ranks;
    for (int rank = 0; rank < comm->ranks; rank++)
        if (qc_local_rank(comm, rank) >= 0) comm->windows.labels[qc_local_rank(comm, rank)] = rank;

    comm->parallel = options->parallel;
    comm->parallel_context = options->context;
    if (options->parallel) return QC_OK;
    status = qc_pool_create(options->workers, options->cpus, comm->windows.spin_ns, &comm->pool,
                            &comm->warnings);
    comm->parallel = qc_pool_run;
    comm->parallel_context = comm->pool;
    /* Last, so that a failure leaves the thread as it was and free workers do not inherit this. */
    if (!status && options->cpus) qc_pin_worker(options->cpus[0], &comm->warnings);
    return status;
}

qc_status qc_comm_create_linked(const qc_comm_options *given, qc_link *link, qc_comm **comm) {
    qc_comm *made = comm ? calloc(1, sizeof *made) : NULL;
    if (!made) {
        if (link) link->destroy(link);
        return comm ? qc_fail(QC_ERROR_MEMORY, "cannot allocate the group")
                    : qc_fail(QC_ERROR_ARGUMENT, "the place for the qc_comm is NULL");
    }
    made->link = link;

    qc_comm_options options;
    qc_status status = qc_settle_options(given, &options);
    if (!status) status = prepare(made, &options);
    if (!status) status = join(made, &options);
    if (status) qc_comm_destroy(made);
    *comm = status ? NULL : made;
    return status;
}

qc_status qc_comm_create(const qc_comm_options *options, qc_comm **comm) {
    return qc_comm_create_linked(options, NULL, comm);
}

void qc_comm_destroy(qc_comm *comm) {
    if (!comm) return;
    qc_pool_destroy(comm->pool);
    if (comm->link) comm->link->destroy(comm->link);
    if (comm->windows.ranks) qc_windows_close(&comm->windows);
    qc_profile_free(comm->profile);
    free(comm->placement);
    free(comm->lanes);
    free(comm);
}

const char *qc_comm_warnings(const qc_comm *comm) {
    return comm ? comm->warnings.text : "";
}

void *qc_comm_buffer(qc_comm *comm) {
    if (!comm || !comm->windows.buffer_bytes) return NULL;
    return qc_window_buffer(&comm->windows, comm->windows.rank);
}
