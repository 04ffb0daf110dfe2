#include "mpi/mpi_link.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/cpu.h"
#include "platform/error.h"
#include "platform/wait.h"

/* A packet is an envelope and, from its second cache line, one part. Copying the part there costs
 * less than a second packet would. */
enum { HEADER_BYTES = QC_CACHE_LINE };

/* A worker's index is the tag of its packets. */
enum { TAG_GOODBYE = QC_MAX_WORKERS };

#define FINALIZE_TIMEOUT_NS (2000 * QC_MILLISECOND_NS)

/* One message's packets to and from all remote ranks. */
typedef struct exchange {
    alignas(QC_LINE_PAIR) uint8_t *outgoing;
    uint8_t *incoming;
    MPI_Request requests[2 * QC_MAX_RANKS]; /* a receive and a send for each remote rank */
} exchange;

typedef struct mpi_link {
    qc_link link;
    MPI_Comm ranks;
    int remotes[QC_MAX_RANKS];
    int remote_count;
    size_t packet_bytes; /* any packet fits, even from a rank that disagrees on the call */
    uint8_t *packets;

    /* For closing, by remote rank. */
    MPI_Request goodbyes[QC_MAX_RANKS];
    MPI_Request leftovers[QC_MAX_RANKS];
    bool said_goodbye[QC_MAX_RANKS];
    struct mpi_link *next_closing;

    int exchange_count;
    exchange exchanges[]; /* QC_IN_FLIGHT for each worker */
} mpi_link;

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

static uint8_t *incoming_packet(const mpi_link *self, const exchange *turn, int remote) {
    return turn->incoming + (size_t)remote * self->packet_bytes;
}

static qc_status publish(qc_link *link, int worker, uint32_t number, const uint8_t *slot,
                         const qc_message *message) {
    mpi_link *self = (mpi_link *)link;
    exchange *turn = &self->exchanges[worker * QC_IN_FLIGHT + number % QC_IN_FLIGHT];
    uint8_t *packet = turn->outgoing;
    MPI_Request *request = turn->requests;
    for (int remote = 0; remote < self->remote_count; remote++) {
        const int rank = self->remotes[remote];
        if (remote == 0 || message->part_stride) {
            if (remote) packet += HEADER_BYTES + message->part_stride;
            memcpy(packet, message->envelope, sizeof *message->envelope);
            memcpy(packet + HEADER_BYTES, slot + (size_t)rank * message->part_stride,
                   message->part_bytes);
        }
        /* MPI keeps the packets of one sender and tag in order. */
        int code = MPI_Irecv(incoming_packet(self, turn, remote), (int)self->packet_bytes, MPI_BYTE,
                             rank, worker, self->ranks, request++);
        if (!code)
            code = MPI_Isend(packet, (int)(HEADER_BYTES + message->part_bytes), MPI_BYTE, rank,
                             worker, self->ranks, request++);
        if (code) return fail_lost(rank, code);
    }
    return QC_OK;
}

static qc_status poll_message(qc_link *link, int worker, uint32_t number, int *pending,
                              const uint8_t **parts, const qc_envelope **envelopes) {
    mpi_link *self = (mpi_link *)link;
    exchange *turn = &self->exchanges[worker * QC_IN_FLIGHT + number % QC_IN_FLIGHT];
    for (int remote = 0; remote < self->remote_count; remote++) {
        const int rank = self->remotes[remote];
        int done;
        MPI_Status statuses[2];
        const int code = MPI_Testall(2, turn->requests + 2 * (size_t)remote, &done, statuses);
        if (code) return fail_lost(rank, code);
        *pending = rank;
        if (!done) return QC_OK;
        envelopes[rank] = (const qc_envelope *)incoming_packet(self, turn, remote);
        parts[rank] = incoming_packet(self, turn, remote) + HEADER_BYTES;
    }
    *pending = -1;
    return QC_OK;
}

/* ---- Closing ----
 *
 * MPI hands a freed communicator's identity to a later one, along with any packet that is still on
 * its way. A rank cannot know whether a peer will yet send, and may not wait to find out. So it
 * says goodbye, and keeps the communicator until every peer's goodbye has come in behind its
 * packets. */

static pthread_mutex_t closing_lock = PTHREAD_MUTEX_INITIALIZER;
static mpi_link *closing;

typedef bool request_fn(MPI_Request *request, bool is_receive);

static bool for_all_requests(mpi_link *self, request_fn *act) {
    bool all = true;
    for (int i = 0; i < self->exchange_count; i++) {
        MPI_Request *requests = self->exchanges[i].requests;
        for (int request = 0; request < 2 * self->remote_count; request++)
            all &= requests[request] == MPI_REQUEST_NULL || act(&requests[request], !(request % 2));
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

/* Receives and drops what has come from a remote rank. */
static void drain(mpi_link *self, int remote) {
    MPI_Request *request = &self->leftovers[remote];
    for (int done = 1; done && !self->said_goodbye[remote];) {
        MPI_Status status;
        if (*request == MPI_REQUEST_NULL &&
            MPI_Irecv(incoming_packet(self, self->exchanges, remote), (int)self->packet_bytes,
                      MPI_BYTE, self->remotes[remote], MPI_ANY_TAG, self->ranks, request))
            return;
        if (MPI_Test(request, &done, &status)) return;
        self->said_goodbye[remote] = done && status.MPI_TAG == TAG_GOODBYE;
    }
}

static bool is_quiet(mpi_link *self) {
    if (!for_all_requests(self, has_ended)) return false; /* draining needs their buffers */
    bool quiet = true;
    for (int remote = 0; remote < self->remote_count; remote++) {
        drain(self, remote);
        quiet &= self->said_goodbye[remote] && is_done(&self->goodbyes[remote], false);
    }
    return quiet && for_all_requests(self, is_done);
}

void qc_mpi_link_free(qc_link *link) {
    mpi_link *self = (mpi_link *)link;
    MPI_Comm_free(&self->ranks);
    free(self->packets);
    free(self);
}

bool qc_mpi_links_sweep(void) {
    pthread_mutex_lock(&closing_lock);
    for (mpi_link **at = &closing; *at;) {
        mpi_link *self = *at;
        if (is_quiet(self)) {
            *at = self->next_closing;
            qc_mpi_link_free(&self->link);
        } else {
            at = &self->next_closing;
        }
    }
    const bool none_left = !closing;
    pthread_mutex_unlock(&closing_lock);
    return none_left;
}

/* A send to a stuck rank cannot be called back, so the memory of what is left has to stay. */
static int on_finalize(MPI_Comm self, int key, void *value, void *context) {
    (void)self, (void)key, (void)value, (void)context;
    qc_timeout timeout = qc_timeout_start(FINALIZE_TIMEOUT_NS);
    while (!qc_mpi_links_sweep() && qc_timeout_left_ns(&timeout) > 0)
        qc_pause_ns(QC_MILLISECOND_NS / 10);
    for (mpi_link *left = closing; left; left = left->next_closing) {
        for_all_requests(left, abandon);
        for (int remote = 0; remote < left->remote_count; remote++) {
            abandon(&left->leftovers[remote], true);
            abandon(&left->goodbyes[remote], false);
        }
    }
    return MPI_SUCCESS;
}

/* MPI_Finalize() first deletes the attributes of MPI_COMM_SELF. */
static void watch_finalize(void) {
    int key;
    if (MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL)) return;
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

static void destroy(qc_link *link) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_finalize);
    mpi_link *self = (mpi_link *)link;
    for_all_requests(self, cancel_receive);
    for (int remote = 0; remote < self->remote_count; remote++) {
        self->leftovers[remote] = self->goodbyes[remote] = MPI_REQUEST_NULL;
        MPI_Isend(NULL, 0, MPI_BYTE, self->remotes[remote], TAG_GOODBYE, self->ranks,
                  &self->goodbyes[remote]);
    }
    pthread_mutex_lock(&closing_lock);
    self->next_closing = closing;
    closing = self;
    pthread_mutex_unlock(&closing_lock);
    qc_mpi_links_sweep();
}

/* ---- Opening ---- */

qc_link *qc_mpi_link_create(MPI_Comm ranks, const qc_link *peers, int workers, size_t slot_bytes) {
    const int exchanges = workers * QC_IN_FLIGHT;
    const size_t bytes = sizeof(mpi_link) + (size_t)exchanges * sizeof(exchange);
    mpi_link *self = aligned_alloc(alignof(mpi_link), bytes);
    if (!self) return NULL;
    memset(self, 0, bytes);
    self->link = *peers;
    self->link.publish = publish;
    self->link.poll = poll_message;
    self->link.destroy = destroy;
    self->ranks = ranks;
    self->exchange_count = exchanges;
    for (int rank = 0; rank < peers->ranks; rank++)
        if (peers->local_ranks[rank] < 0) self->remotes[self->remote_count++] = rank;

    /* Only as much of this is touched as the chunks need. */
    self->packet_bytes = HEADER_BYTES + slot_bytes;
    const size_t outgoing_bytes = (size_t)self->remote_count * HEADER_BYTES + slot_bytes;
    const size_t exchange_bytes = outgoing_bytes + (size_t)self->remote_count * self->packet_bytes;
    self->packets = aligned_alloc(QC_CACHE_LINE, (size_t)exchanges * exchange_bytes);
    if (!self->packets) {
        free(self);
        return NULL;
    }
    for (int i = 0; i < exchanges; i++) {
        exchange *turn = &self->exchanges[i];
        turn->outgoing = self->packets + (size_t)i * exchange_bytes;
        turn->incoming = turn->outgoing + outgoing_bytes;
        for (int request = 0; request < 2 * QC_MAX_RANKS; request++)
            turn->requests[request] = MPI_REQUEST_NULL;
    }
    return &self->link;
}
