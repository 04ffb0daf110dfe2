/* Making a qc_comm from an MPI communicator. Every rank takes every collective step, whatever went
 * wrong before it, so that a failure on one is an error on all and never a hang. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "collective/comm.h"
#include "mpi/mpi_link.h"
#include "platform/wait.h"

/* Releases can tell each other apart only while this keeps its size, and the version its place. */
typedef struct introduction {
    uint64_t host;
    uint64_t process;
    uint64_t time_ns;
    uint32_t workers;
    uint32_t wire_version; /* 0 in release 0.1 */
    uint64_t window_bytes;
    uint64_t unused;
} introduction;

/* Gives every rank the same verdict: the lowest status, which puts causes before timeouts. */
static qc_status agree(MPI_Comm ranks, qc_status status) {
    struct {
        int status, rank;
    } own = {status ? (int)status : INT_MAX, 0}, first;
    MPI_Comm_rank(ranks, &own.rank);
    int code = MPI_Allreduce(&own, &first, 1, MPI_2INT, MPI_MINLOC, ranks);
    if (!code && first.status == INT_MAX) return QC_OK;

    char message[QC_MESSAGE_BYTES] = "";
    snprintf(message, sizeof message, "%s", qc_last_error());
    if (!code) code = MPI_Bcast(message, sizeof message, MPI_CHAR, first.rank, ranks);
    if (code) return qc_fail_mpi(QC_ERROR_PEER_LOST, "reach the other ranks", code);
    return qc_fail((qc_status)first.status, "on rank %d: %s", first.rank, message);
}

/* Fills in `peers`, and narrows the options to this host. */
static qc_status find_hosts(const introduction *all, qc_link *peers, qc_comm_options *options) {
    const introduction *own = &all[peers->rank];
    uint64_t hosts[QC_MAX_RANKS];
    for (int rank = 0; rank < peers->ranks; rank++) {
        if (all[rank].wire_version != own->wire_version)
            return qc_fail(QC_ERROR_MISMATCH, "ranks %d and %d run different releases of qcoll",
                           peers->rank, rank);
        if (all[rank].workers != own->workers || all[rank].window_bytes != own->window_bytes)
            return qc_fail(QC_ERROR_MISMATCH, "ranks %d and %d disagree on %s", peers->rank, rank,
                           all[rank].workers != own->workers ? "workers" : "window_bytes");
        hosts[rank] = all[rank].host;
    }
    const qc_status status = qc_link_init(peers, peers->rank, peers->ranks, hosts, options->workers,
                                          options->window_bytes);
    options->rank = peers->local_ranks[peers->rank];
    options->ranks = peers->host_ranks[peers->host_of[peers->rank]];
    return status;
}

static qc_status make_link(MPI_Comm *ranks, const qc_link *peers, const qc_comm_options *options,
                           qc_link **link) {
    int threads;
    MPI_Query_thread(&threads);
    if (options->workers > 1 && threads < MPI_THREAD_MULTIPLE)
        return qc_fail(QC_ERROR_UNSUPPORTED,
                       "more than one worker across hosts needs MPI_THREAD_MULTIPLE");
    *link = qc_mpi_link_create(*ranks, peers, options->workers);
    if (!*link) return qc_fail(QC_ERROR_MEMORY, "cannot allocate the link between hosts");
    *ranks = MPI_COMM_NULL;
    return QC_OK;
}

static qc_status settle(const qc_comm_options *given, const qc_link *peers, const char *name,
                        qc_comm_options *options) {
    const qc_status status = qc_read_options(given, options);
    if (status) return status;
    options->name = name;
    options->rank = peers->rank;
    options->ranks = peers->ranks;
    return qc_settle_options(options);
}

static qc_status follow_rank_0(MPI_Comm ranks, int rank, qc_comm *comm) {
    qc_packed_tuning tuning = {0};
    qc_status status = rank == 0 ? qc_pack_tuning(comm, &tuning) : QC_OK;
    int code = MPI_Bcast(&tuning.bytes, sizeof tuning.bytes, MPI_BYTE, 0, ranks);
    if (rank && !code && !(tuning.start = malloc(tuning.bytes)))
        status = qc_fail_errno("allocate the tuning");
    status = code ? qc_fail_mpi(QC_ERROR_PEER_LOST, "reach rank 0", code) : agree(ranks, status);
    if (!status) {
        code = MPI_Bcast(tuning.start, (int)tuning.bytes, MPI_BYTE, 0, ranks);
        status = agree(ranks, code ? qc_fail_mpi(QC_ERROR_PEER_LOST, "reach rank 0", code)
                                   : qc_follow_tuning(comm, tuning));
    }
    free(tuning.start);
    return status;
}

qc_status qc_comm_create_on_hosts(MPI_Comm ranks, uint64_t host, const qc_comm_options *given,
                                  qc_comm **comm) {
    qc_link peers = {0};
    MPI_Comm_rank(ranks, &peers.rank);
    MPI_Comm_size(ranks, &peers.ranks);
    char name[64] = "mpi";
    qc_comm_options options = {0};
    qc_status status = agree(ranks, settle(given, &peers, name, &options));
    if (status) return status;

    const introduction own = {.host = host,
                              .process = qc_process_identity(),
                              .time_ns = (uint64_t)qc_now_ns(),
                              .workers = (uint32_t)options.workers,
                              .wire_version = QC_WIRE_VERSION,
                              .window_bytes = options.window_bytes};
    introduction all[QC_MAX_RANKS];
    MPI_Comm private_ranks = MPI_COMM_NULL;
    int code = MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, ranks);
    if (!code) code = MPI_Comm_dup(ranks, &private_ranks);
    if (code) return qc_fail_mpi(QC_ERROR_PEER_LOST, "reach the other ranks", code);
    MPI_Comm_set_errhandler(private_ranks, MPI_ERRORS_RETURN);
    snprintf(name, sizeof name, "mpi-%" PRIx64 "-%" PRIx64 "-%" PRIx64, all[0].process,
             all[0].time_ns, host);

    qc_mpi_links_sweep();
    qc_link *link = NULL;
    status = find_hosts(all, &peers, &options);
    if (!status && options.ranks < peers.ranks)
        status = make_link(&private_ranks, &peers, &options, &link);
    if (!link) free(peers.packets);
    if (private_ranks != MPI_COMM_NULL) MPI_Comm_free(&private_ranks);
    status = agree(ranks, status);
    if (status) {
        if (link) qc_mpi_link_free(link);
        return status;
    }

    status = agree(ranks, qc_comm_create_linked(&options, link, comm));
    if (!status && link) status = follow_rank_0(ranks, peers.rank, *comm);
    if (status) {
        qc_comm_destroy(*comm);
        *comm = NULL;
    }
    return status;
}

qc_status qc_comm_create_mpi(MPI_Comm ranks, const qc_comm_options *options, qc_comm **comm) {
    int initialized;
    MPI_Initialized(&initialized);
    if (!initialized || ranks == MPI_COMM_NULL || !comm)
        return qc_fail(QC_ERROR_ARGUMENT, "%s",
                       initialized ? "the MPI_Comm or the place for the qc_comm is null"
                                   : "MPI has not been initialized");
    *comm = NULL;

    int rank, first_rank;
    MPI_Comm neighbours;
    MPI_Comm_rank(ranks, &rank);
    int code = MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &neighbours);
    if (code) return qc_fail_mpi(QC_ERROR_SYSTEM, "find the ranks on this host", code);
    code = MPI_Allreduce(&rank, &first_rank, 1, MPI_INT, MPI_MIN, neighbours);
    MPI_Comm_free(&neighbours);
    if (code) return qc_fail_mpi(QC_ERROR_SYSTEM, "find the ranks on this host", code);

    /* Ranks meet on an abstract socket, which does not reach into another network namespace. */
    struct stat network;
    if (stat("/proc/self/ns/net", &network)) network.st_ino = 0;
    return qc_comm_create_on_hosts(ranks, (uint64_t)network.st_ino << 16 | (uint64_t)first_rank,
                                   options, comm);
}
