/* Creates a communicator from an MPI_Comm. The ranks join through MPI's nonblocking collectives
 * only, so that a rank that never comes causes a timeout and not a hang. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "collective/join_hosts.h"
#include "collective/options.h"
#include "mpi/mpi_link.h"
#include "platform/error.h"
#include "platform/wait.h"

#define TEST_EVERY_NS (QC_MILLISECOND_NS / 100)

typedef struct mpi_carrier {
    qc_carrier carrier;
    MPI_Comm ranks; /* a duplicate of the caller's MPI_Comm */
    qc_comm_options options;
    /* The error from a failed wait for an MPI collective, or QC_OK if no wait has failed. MPI
     * cannot cancel a collective, so after a failure its buffer and `ranks` are never freed. */
    qc_status stuck;
    /* `is_resumed` means that `ranks` comes from an MPI_Comm_idup() that an earlier, failed attempt
     * to join had started. A peer may since have given up on that duplicate. `is_deserted` means
     * that a peer has reported doing so, by calling desert(). */
    bool is_resumed, is_deserted;
} mpi_carrier;

/* Tells the other ranks that this one has given up on `ranks`, and will not use it again. */
static void desert(const mpi_carrier *self) {
    for (int rank = 0; rank < self->carrier.ranks; rank++) {
        MPI_Request request;
        if (rank != self->carrier.rank &&
            !MPI_Isend(NULL, 0, MPI_BYTE, rank, 0, self->ranks, &request))
            MPI_Request_free(&request);
    }
}

static bool finds_deserter(mpi_carrier *self) {
    int found = 0;
    if (self->is_resumed) MPI_Iprobe(MPI_ANY_SOURCE, 0, self->ranks, &found, MPI_STATUS_IGNORE);
    return self->is_deserted = found;
}

/* Waits for a request until it completes, times out or is interrupted. `code` is the return value
 * of the MPI call that started the request. */
static qc_status await(mpi_carrier *self, int code, MPI_Request *request) {
    const qc_comm_options *options = &self->options;
    const uint32_t timeout_ms = options->timeout_ms ? options->timeout_ms : QC_DEFAULT_TIMEOUT_MS;
    qc_timeout timeout = qc_timeout_start(timeout_ms * QC_MILLISECOND_NS);
    int64_t ask_at_ns = timeout.left_ns - QC_POLL_NS;
    for (int done; !code && !(code = MPI_Test(request, &done, MPI_STATUS_IGNORE)) && !done;) {
        const int64_t left_ns = qc_timeout_left_ns(&timeout);
        if (left_ns <= 0 || finds_deserter(self))
            return qc_fail(QC_ERROR_TIMEOUT,
                           "not every rank of the MPI_Comm joined within %" PRIu32 " ms",
                           timeout_ms);
        if (left_ns < ask_at_ns) {
            if (options->interrupt && options->interrupt(options->context))
                return qc_fail(QC_ERROR_INTERRUPTED, "rank %d was interrupted while joining",
                               self->carrier.rank);
            ask_at_ns = left_ns - QC_POLL_NS;
        }
        qc_pause_ns(TEST_EVERY_NS);
    }
    return code ? qc_fail_mpi(QC_ERROR_PEER_LOST, "reach the other ranks", code) : QC_OK;
}

/* ---- Duplicating an MPI_Comm ---- */

/* An MPI_Comm_idup() in progress. After a timeout it stays attached to the original MPI_Comm, and
 * the next attempt to join resumes it, so that a late rank still meets one that retries. */
typedef struct copying {
    MPI_Request request;
    MPI_Comm copy;
} copying;

static int copying_key;

static void make_copying_key(void) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &copying_key, NULL);
}

static qc_status copy_comm(mpi_carrier *self, MPI_Comm original, MPI_Comm *copy) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_copying_key);
    copying *pending;
    int resumes, code = MPI_Comm_get_attr(original, copying_key, (void *)&pending, &resumes);
    if (!code && !resumes) {
        if (!(pending = calloc(1, sizeof *pending))) return qc_fail_errno("allocate a request");
        MPI_Comm_set_attr(original, copying_key, pending);
        code = MPI_Comm_idup(original, &pending->copy, &pending->request);
    }
    if ((self->stuck = await(self, code, &pending->request))) return self->stuck;

    *copy = pending->copy;
    self->is_resumed = resumes;
    MPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN);
    MPI_Comm_delete_attr(original, copying_key);
    free(pending);
    return QC_OK;
}

/* ---- The carrier ---- */

/* Gathers every rank's bytes if `gathers`, and otherwise broadcasts rank 0's. The data goes through
 * a heap buffer. If the wait fails, the buffer is leaked on purpose, since MPI may still write to
 * it. */
static qc_status share(qc_carrier *carrier, bool gathers, const void *own, size_t bytes,
                       void *all) {
    mpi_carrier *self = (mpi_carrier *)carrier;
    if (self->stuck) return self->stuck;
    const size_t all_bytes = gathers ? bytes * (size_t)carrier->ranks : bytes;
    char *memory = malloc(all_bytes);
    if (!memory) return qc_fail_errno("allocate a message");
    memcpy(memory + (gathers ? bytes * (size_t)carrier->rank : 0), own, bytes);

    MPI_Request request;
    const int code = gathers ? MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, memory, (int)bytes,
                                              MPI_BYTE, self->ranks, &request)
                             : MPI_Ibcast(memory, (int)bytes, MPI_BYTE, 0, self->ranks, &request);
    if ((self->stuck = await(self, code, &request))) return self->stuck;
    memcpy(all, memory, all_bytes);
    free(memory);
    return QC_OK;
}

static qc_status all_gather(qc_carrier *carrier, const void *own, size_t bytes, void *all) {
    return share(carrier, true, own, bytes, all);
}

static qc_status broadcast(qc_carrier *carrier, void *data, size_t bytes) {
    return share(carrier, false, data, bytes, data);
}

static qc_status make_link(qc_carrier *carrier, const qc_link *peers, int workers, qc_link **link) {
    mpi_carrier *self = (mpi_carrier *)carrier;
    MPI_Comm ranks = MPI_COMM_NULL;
    qc_status status = copy_comm(self, self->ranks, &ranks);
    if (status) return status;

    int threads;
    MPI_Query_thread(&threads);
    if (workers > 1 && threads < MPI_THREAD_MULTIPLE)
        status = qc_fail(QC_ERROR_UNSUPPORTED,
                         "more than one worker across hosts needs MPI_THREAD_MULTIPLE");
    else if (!(*link = qc_mpi_link_create(ranks, peers, workers)))
        status = qc_fail(QC_ERROR_MEMORY, "cannot allocate the link between hosts");
    if (status) MPI_Comm_free(&ranks);
    return status;
}

/* Returns why `ranks` cannot be used, or NULL. MPI itself would abort the job for these faults. */
static const char *fault_of(MPI_Comm ranks) {
    int initialized, finalized, is_inter;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (!initialized) return "MPI has not been initialized";
    if (finalized) return "MPI has been finalized";
    if (ranks == MPI_COMM_NULL) return "the MPI_Comm is null";
    MPI_Comm_test_inter(ranks, &is_inter);
    return is_inter ? "the MPI_Comm is an intercommunicator; merge it first" : NULL;
}

/* Duplicates `ranks` into self->ranks, and sets hosts[r] to a number that identifies rank r's host.
 * If self->is_deserted is set afterwards, the peers have given up on that duplicate and started
 * another. The caller must then call meet() again. */
static qc_status meet(mpi_carrier *self, MPI_Comm ranks, int island, uint64_t *hosts) {
    qc_status status = copy_comm(self, ranks, &self->ranks);
    if (status) return status;
    status = qc_find_hosts(&self->carrier, island, hosts);
    if (self->stuck) desert(self);
    self->is_resumed = false;
    return status;
}

qc_status qc_comm_create_on_island(MPI_Comm ranks, int island, const qc_comm_options *options,
                                   qc_comm **comm) {
    if (!comm) return qc_fail(QC_ERROR_ARGUMENT, "the place for the qc_comm is NULL");
    *comm = NULL;
    const char *fault = fault_of(ranks);
    if (fault) return qc_fail(QC_ERROR_ARGUMENT, "%s", fault);

    mpi_carrier self = {
        .carrier = {.all_gather = all_gather, .broadcast = broadcast, .make_link = make_link},
        .ranks = MPI_COMM_NULL};
    MPI_Comm_rank(ranks, &self.carrier.rank);
    MPI_Comm_size(ranks, &self.carrier.ranks);
    /* The result is ignored: qc_comm_create_on_hosts() checks the options again, and fails on all
     * ranks together. */
    qc_read_options(options, &self.options);
    qc_mpi_links_sweep();

    uint64_t hosts[QC_MAX_RANKS];
    qc_status status = meet(&self, ranks, island, hosts);
    if (self.is_deserted) status = meet(&self, ranks, island, hosts);
    if (!status) status = qc_comm_create_on_hosts(&self.carrier, hosts, options, comm);
    if (!self.stuck && self.ranks != MPI_COMM_NULL) MPI_Comm_free(&self.ranks);
    return status;
}

qc_status qc_comm_create_mpi(MPI_Comm ranks, const qc_comm_options *options, qc_comm **comm) {
    return qc_comm_create_on_island(ranks, 0, options, comm);
}
