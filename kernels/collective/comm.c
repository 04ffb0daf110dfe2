#include "collective/comm.h"

#include <stdlib.h>
#include <string.h>

#include "platform/memory.h"
#include "platform/socket.h"

enum { DEFAULT_TIMEOUT_MS = 60000, MAX_STRUCT_BYTES = 4096 };

#define MAX_WINDOW_BYTES ((size_t)1 << 36)
#define MAX_BUFFER_BYTES ((size_t)1 << 40)

const char *qc_version(void) {
    return QC_VERSION;
}

qc_status qc_check_struct(const void *fields, size_t known_bytes, const char *name) {
    if (!fields) return qc_fail(QC_ERROR_ARGUMENT, "the %s is NULL", name);
    const size_t bytes = *(const size_t *)fields;
    if (bytes < known_bytes || bytes > MAX_STRUCT_BYTES)
        return qc_fail(QC_ERROR_ARGUMENT, "struct_bytes is %zu; set it to sizeof(%s)", bytes, name);
    for (size_t i = known_bytes; i < bytes; i++)
        if (((const uint8_t *)fields)[i])
            return qc_fail(QC_ERROR_UNSUPPORTED, "the %s sets a field that qcoll %s does not have",
                           name, QC_VERSION);
    return QC_OK;
}

static qc_status check_range(const char *name, int64_t value, int64_t min, int64_t max) {
    if (value >= min && value <= max) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "%s is %lld; it must be from %lld to %lld", name,
                   (long long)value, (long long)min, (long long)max);
}

static qc_status check_options(const qc_comm_options *options) {
    if (!options->name || !options->name[0] || strlen(options->name) > QC_MAX_NAME_BYTES)
        return qc_fail(QC_ERROR_ARGUMENT, "the group needs a name of 1 to %d bytes",
                       QC_MAX_NAME_BYTES);
    if (check_range("ranks", options->ranks, 1, QC_MAX_RANKS) ||
        check_range("rank", options->rank, 0, options->ranks - 1) ||
        check_range("workers", options->workers, 1, QC_MAX_WORKERS) ||
        check_range("window_bytes", (int64_t)options->window_bytes, QC_RING_UNIT_BYTES,
                    MAX_WINDOW_BYTES) ||
        check_range("buffer_bytes", (int64_t)options->buffer_bytes, 0, MAX_BUFFER_BYTES) ||
        check_range("isa", options->isa, QC_ISA_AUTO, QC_ISA_NEON) ||
        check_range("memory_node_count", options->memory_node_count, 0,
                    options->memory_nodes ? QC_MAX_NODES : 0))
        return QC_ERROR_ARGUMENT;
    for (int i = 0; i < options->memory_node_count; i++)
        if (check_range("a memory node", options->memory_nodes[i], 0, QC_MAX_NODES - 1))
            return QC_ERROR_ARGUMENT;
    for (int i = 0; options->cpus && i < options->workers; i++)
        if (check_range("a CPU", options->cpus[i], -1, QC_MAX_CPUS - 1)) return QC_ERROR_ARGUMENT;
    return QC_OK;
}

qc_status qc_settle_options(const qc_comm_options *given, qc_comm_options *options) {
    const qc_status status = qc_check_struct(given, sizeof *given, "qc_comm_options");
    if (status) return status;
    *options = *given;
    options->struct_bytes = sizeof *options;
    if (!options->timeout_ms) options->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (!options->workers) options->workers = 1;
    if (!options->window_bytes) options->window_bytes = QC_DEFAULT_WINDOW_BYTES;
    if (!options->profile) options->profile = secure_getenv("QCOLL_PROFILE");
    if (!options->placement) options->placement = "numa";
    if (options->parallel) options->cpus = NULL;
    if (check_options(options)) return QC_ERROR_ARGUMENT;
    options->window_bytes -= options->window_bytes % QC_RING_UNIT_BYTES;
    return QC_OK;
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
