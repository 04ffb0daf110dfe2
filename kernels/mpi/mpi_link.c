#include "mpi/mpi_link.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/cpu.h"
#include "platform/error.h"
#include "platform/wait.h"

/* The MPI tag of the empty message that a rank sends last, when it closes its link. Every other
 * message has its worker's index as its tag. */
enum { TAG_GOODBYE = QC_MAX_WORKERS };

#define FINALIZE_TIMEOUT_NS (2000 * QC_MILLISECOND_NS)

/* The MPI requests of one round, in which a worker exchanges a packet with each remote rank. */
typedef struct link_step {
    /* a receive and a send for each rank */
    alignas(QC_LINE_PAIR) MPI_Request requests[QC_MAX_RANKS][2];
} link_step;

typedef struct mpi_link {
    qc_link link;
    MPI_Comm ranks;

    /* The next three arrays are used while the link closes, and are indexed by the remote rank. */
    MPI_Request goodbyes[QC_MAX_RANKS];
    MPI_Request leftovers[QC_MAX_RANKS];
    bool said_goodbye[QC_MAX_RANKS];
    struct mpi_link *next_closing;

    int step_count;
    link_step steps[]; /* QC_IN_FLIGHT for each worker */
} mpi_link;

static atomic_bool is_finalized; /* once this is set, any MPI call would abort the job */

qc_status qc_fail_mpi(qc_status status, const char *what, int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return qc_fail(status, "MPI cannot %s: %s", what, text);
}

static qc_status fail_lost(int rank, int code) {
    char what[32];
    snprintf(what, sizeof what, "reach rank %d", rank);
    return qc_fail_mpi(QC_ERROR_PEER_LOST, what, code);
}

static MPI_Request *requests_of(qc_link *link, int worker, int turn, int rank) {
    return ((mpi_link *)link)->steps[worker * QC_IN_FLIGHT + turn].requests[rank];
}

/* Starts receiving a packet from `rank` and sending one to it. Packets need no sequence numbers,
 * since MPI keeps those of one sender and tag in order. */
static qc_status start(qc_link *link, int worker, int turn, int rank, const void *packet,
                       size_t bytes, void *incoming) {
    if (is_finalized) return qc_fail(QC_ERROR_PEER_LOST, "MPI has been finalized");
    MPI_Comm ranks = ((mpi_link *)link)->ranks;
    MPI_Request *requests = requests_of(link, worker, turn, rank);
    int code =
        MPI_Irecv(incoming, (int)link->packet_bytes, MPI_BYTE, rank, worker, ranks, requests);
    if (!code) code = MPI_Isend(packet, (int)bytes, MPI_BYTE, rank, worker, ranks, requests + 1);
    return code ? fail_lost(rank, code) : QC_OK;
}

static qc_status poll_step(qc_link *link, int worker, int turn, int rank, bool *done) {
    int both = 0;
    MPI_Status statuses[2];
    const int code = MPI_Testall(2, requests_of(link, worker, turn, rank), &both, statuses);
    *done = both;
    return code ? fail_lost(rank, code) : QC_OK;
}

/* ---- Closing ----
 *
 * MPI reuses the context id of a freed MPI_Comm, so a packet that is still on its way could be
 * delivered to a later MPI_Comm. A rank cannot know whether a peer will still send, and must not
 * block to find out. So each rank sends a goodbye after its last packet, and keeps the MPI_Comm
 * until every peer's goodbye has arrived. */

static pthread_mutex_t closing_lock = PTHREAD_MUTEX_INITIALIZER;
static mpi_link *closing;

typedef bool request_fn(MPI_Request *request, bool is_receive);

static bool for_all_requests(mpi_link *self, request_fn *act) {
    bool all = true;
    for (int i = 0; i < self->step_count; i++)
        for (int rank = 0; rank < self->link.ranks; rank++)
            for (int is_send = 0; is_send < 2; is_send++) {
                MPI_Request *request = &self->steps[i].requests[rank][is_send];
                all &= *request == MPI_REQUEST_NULL || act(request, !is_send);
            }
    return all;
}

static bool cancel_receive(MPI_Request *request, bool is_receive) {
    return is_receive && !MPI_Cancel(request);
}

static bool is_done(MPI_Request *request, bool is_receive) {
    (void)is_receive;
    int done = 0;
    return !MPI_Test(request, &done, MPI_STATUS_IGNORE) && done;
}

static bool has_ended(MPI_Request *request, bool is_receive) {
    return !is_receive || is_done(request, true);
}

static bool abandon(MPI_Request *request, bool is_receive) {
    if (*request == MPI_REQUEST_NULL) return true;
    cancel_receive(request, is_receive);
    return is_done(request, is_receive) || !MPI_Request_free(request);
}

/* Receives and discards a remote rank's packets, up to its goodbye. Does not block. */
static void drain(mpi_link *self, int remote) {
    const qc_link *link = &self->link;
    MPI_Request *request = &self->leftovers[remote];
    for (int done = 1; done && !self->said_goodbye[remote];) {
        MPI_Status status;
        if (*request == MPI_REQUEST_NULL &&
            MPI_Irecv(qc_link_packet(link, 0, 0, remote) + link->packet_bytes,
                      (int)link->packet_bytes, MPI_BYTE, remote, MPI_ANY_TAG, self->ranks, request))
            return;
        if (MPI_Test(request, &done, &status)) return;
        self->said_goodbye[remote] = done && status.MPI_TAG == TAG_GOODBYE;
    }
}

static bool is_quiet(mpi_link *self) {
    /* drain() reuses the receive buffers, so the cancelled receives must end first. */
    if (!for_all_requests(self, has_ended)) return false;
    bool quiet = true;
    QC_FOR_RANKS (remote, self->link.remotes) {
        drain(self, remote);
        quiet &= self->said_goodbye[remote] && is_done(&self->goodbyes[remote], false);
    }
    return quiet && for_all_requests(self, is_done);
}

static void free_link(mpi_link *self) {
    MPI_Comm_free(&self->ranks);
    free(self->link.packets);
    free(self);
}

bool qc_mpi_links_sweep(void) {
    pthread_mutex_lock(&closing_lock);
    for (mpi_link **at = &closing; *at;) {
        mpi_link *self = *at;
        if (is_quiet(self)) {
            *at = self->next_closing;
            free_link(self);
        } else {
            at = &self->next_closing;
        }
    }
    const bool none_left = !closing;
    pthread_mutex_unlock(&closing_lock);
    return none_left;
}

/* Gives the links in `closing` a short time to finish, and then abandons their requests. An
 * unfinished link is never freed, since a send to a stuck rank cannot be cancelled. */
static int on_finalize(MPI_Comm self, int key, void *value, void *context) {
    (void)self, (void)key, (void)value, (void)context;
    qc_timeout timeout = qc_timeout_start(FINALIZE_TIMEOUT_NS);
    while (!qc_mpi_links_sweep() && qc_timeout_left_ns(&timeout) > 0)
        qc_pause_ns(QC_MILLISECOND_NS / 10);
    for (mpi_link *left = closing; left; left = left->next_closing) {
        for_all_requests(left, abandon);
        QC_FOR_RANKS (remote, left->link.remotes) {
            abandon(&left->leftovers[remote], true);
            abandon(&left->goodbyes[remote], false);
        }
    }
    is_finalized = true;
    return MPI_SUCCESS;
}

/* Makes MPI_Finalize() call on_finalize(), as the destructor of an attribute of MPI_COMM_SELF. */
static void watch_finalize(void) {
    int key;
    if (MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL)) return;
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

static void destroy(qc_link *link) {
    if (is_finalized) return;
    mpi_link *self = (mpi_link *)link;
    for_all_requests(self, cancel_receive);
    QC_FOR_RANKS (remote, self->link.remotes) {
        self->leftovers[remote] = self->goodbyes[remote] = MPI_REQUEST_NULL;
        MPI_Isend(NULL, 0, MPI_BYTE, remote, TAG_GOODBYE, self->ranks, &self->goodbyes[remote]);
    }
    pthread_mutex_lock(&closing_lock);
    self->next_closing = closing;
    closing = self;
    pthread_mutex_unlock(&closing_lock);
    qc_mpi_links_sweep();
}

/* ---- Opening ---- */

qc_link *qc_mpi_link_create(MPI_Comm ranks, const qc_link *peers, int workers) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_finalize);
    const int step_count = workers * QC_IN_FLIGHT;
    const size_t bytes = sizeof(mpi_link) + (size_t)step_count * sizeof(link_step);
    mpi_link *self = aligned_alloc(alignof(mpi_link), bytes);
    if (!self) return NULL;
    memset(self, 0, bytes);
    self->link = *peers;
    self->link.start = start;
    self->link.poll = poll_step;
    self->link.destroy = destroy;
    self->ranks = ranks;
    self->step_count = step_count;
    for (int i = 0; i < step_count; i++)
        for (int rank = 0; rank < peers->ranks; rank++)
            self->steps[i].requests[rank][0] = self->steps[i].requests[rank][1] = MPI_REQUEST_NULL;
    return &self->link;
}
