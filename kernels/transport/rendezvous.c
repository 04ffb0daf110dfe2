#include "transport/rendezvous.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "platform/process.h"
#include "platform/socket.h"
#include "transport/message.h"

enum {
    RETRY_MS = 2,
    POLL_MS = QC_POLL_NS / QC_MILLISECOND_NS,
    /* The other ranks wait this much longer than rank 0, so that rank 0 has time to tell them which
     * ranks are missing. */
    GRACE_MS = 500,
    MAX_PENDING = 2 * QC_MAX_RANKS,
};

enum { TERM_VERSION, TERM_RANKS, TERM_WORKERS, TERM_WINDOW, TERM_BUFFER, TERM_COUNT };

static const char *const term_names[TERM_COUNT] = {"the protocol version", "ranks", "workers",
                                                   "window_bytes", "buffer_bytes"};

typedef struct hello {
    uint64_t terms[TERM_COUNT];
    uint64_t rank;
    uint64_t process;
    int64_t time_left_ns;
} hello;

typedef struct report {
    int64_t status;
    char message[QC_MESSAGE_BYTES];
    uint64_t processes[QC_MAX_RANKS];
    qc_file_layout layout;
} report;

static hello make_hello(qc_meeting *meeting) {
    const qc_comm_options *options = meeting->options;
    return (hello){
        .terms = {QC_WIRE_VERSION, (uint64_t)options->ranks, (uint64_t)options->workers,
                  options->window_bytes, options->buffer_bytes},
        .rank = (uint64_t)options->rank,
        .process = qc_process_identity(),
        .time_left_ns = qc_timeout_left_ns(&meeting->timeout),
    };
}

static void restart_clock(qc_meeting *meeting) {
    meeting->timeout = qc_timeout_start(meeting->options->timeout_ms * QC_MILLISECOND_NS);
}

/* Waits up to `wait_ms` for an event on the sockets. It returns QC_ERROR_TIMEOUT once the time to
 * join is up, and leaves the message for that to the caller. */
static qc_status poll_briefly(qc_meeting *meeting, struct pollfd *sockets, int count, int wait_ms) {
    const qc_comm_options *options = meeting->options;
    const int ready = poll(sockets, (nfds_t)count, wait_ms);
    if (ready <= 0 && options->interrupt && options->interrupt(options->context))
        return qc_fail(QC_ERROR_INTERRUPTED, "rank %d was interrupted while joining",
                       options->rank);
    return qc_timeout_left_ns(&meeting->timeout) <= 0 && ready <= 0 ? QC_ERROR_TIMEOUT : QC_OK;
}

static qc_status fail_lost(int rank) {
    return qc_fail(QC_ERROR_PEER_LOST, "rank %d went away while the communicator was being made",
                   rank);
}

/* Sets the error for a failed receive from a rank that is still connected. EPROTO means a packet of
 * the wrong size, which only another version of the protocol would send. */
static qc_status fail_receive(void) {
    if (errno != EPROTO) return qc_fail_errno("receive from another rank");
    return qc_fail(QC_ERROR_MISMATCH, "ranks disagree on %s", term_names[TERM_VERSION]);
}

static qc_status send_report(const qc_meeting *meeting, int socket, qc_status status,
                             const int *descriptors, int descriptor_count) {
    report packet = {.status = status, .layout = meeting->layout};
    if (status) snprintf(packet.message, sizeof packet.message, "%s", qc_last_error());
    memcpy(packet.processes, meeting->processes, sizeof packet.processes);
    if (qc_socket_send(socket, &packet, sizeof packet, descriptors, descriptor_count)) return QC_OK;
    /* A closed socket is no error here: the next receive on it reports why the peer left. */
    if (status || errno == EPIPE || errno == ECONNRESET) return QC_OK;
    return qc_fail_errno("send to another rank");
}

static qc_status receive_report(qc_meeting *meeting, int rank, int *descriptors, int capacity) {
    struct pollfd socket = {.fd = meeting->sockets[rank], .events = POLLIN};
    while (!socket.revents) {
        const qc_status status = poll_briefly(meeting, &socket, 1, POLL_MS);
        if (status == QC_ERROR_TIMEOUT)
            return qc_fail(status,
                           "rank %d did not answer in time while the communicator was being made",
                           rank);
        if (status) return status;
    }
    report packet;
    if (!qc_socket_receive(socket.fd, &packet, sizeof packet, descriptors, capacity))
        return errno == EPIPE ? fail_lost(rank) : fail_receive();
    if (packet.status)
        return qc_fail((qc_status)packet.status, "%.*s", QC_MESSAGE_BYTES - 1, packet.message);
    if (rank != 0) return QC_OK;
    memcpy(meeting->processes, packet.processes, sizeof packet.processes);
    meeting->layout = packet.layout;
    return QC_OK;
}

/* Listens on the communicator's name or connects to it, and retries until the timeout. Rank 0 may
 * have to wait for a dying process to let go of the name, and the others for rank 0 to listen. */
static qc_status open_socket(qc_meeting *meeting, int *socket) {
    const qc_comm_options *options = meeting->options;
    const bool is_rank_0 = options->rank == 0;
    while ((*socket = (is_rank_0 ? qc_socket_listen : qc_socket_connect)(options->name)) < 0) {
        if (errno != EADDRINUSE && errno != ECONNREFUSED && errno != EAGAIN)
            return qc_fail_errno("open the communicator's socket");
        const qc_status status = poll_briefly(meeting, NULL, 0, RETRY_MS);
        if (status == QC_ERROR_TIMEOUT)
            return qc_fail(status, "%s communicator '%s' after %" PRIu32 " ms",
                           is_rank_0 ? "another rank 0 still holds" : "rank 0 has not joined",
                           options->name, options->timeout_ms);
        if (status) return status;
    }
    return QC_OK;
}

static qc_status send_hello(qc_meeting *meeting, int exit_watch) {
    const qc_status status = open_socket(meeting, &meeting->sockets[0]);
    if (status) return status;
    if (!qc_socket_is_same_user(meeting->sockets[0])) {
        qc_close(&meeting->sockets[0]);
        return qc_fail(QC_ERROR_SYSTEM, "another user holds the name of communicator '%s'",
                       meeting->options->name);
    }
    const hello packet = make_hello(meeting);
    meeting->timeout.left_ns += GRACE_MS * QC_MILLISECOND_NS;
    if (qc_socket_send(meeting->sockets[0], &packet, sizeof packet, &exit_watch, 1)) return QC_OK;
    return errno == EPIPE || errno == ECONNRESET ? fail_lost(0) : qc_fail_errno("send to rank 0");
}

/* Rank 0's state while it waits for the other ranks to connect. */
typedef struct arrivals {
    int listener;
    int pending[MAX_PENDING]; /* the sockets of ranks that have connected but sent no hello yet */
    int pending_count;
    int missing;
    char disagreement[QC_MESSAGE_BYTES];
} arrivals;

static int first_difference(const hello *ours, const hello *theirs) {
    for (int term = 0; term < TERM_COUNT; term++) {
        if (ours->terms[term] == theirs->terms[term]) continue;
        qc_set_error("ranks disagree on %s: rank 0 has %" PRIu64 ", rank %" PRIu64 " has %" PRIu64,
                     term_names[term], ours->terms[term], theirs->rank, theirs->terms[term]);
        return term;
    }
    return TERM_COUNT;
}

/* Reads a new rank's hello from *socket. Sets *exit_watch to the descriptor sent with the hello,
 * which signals that rank's exit. If the rank may join, `meeting` takes ownership of both
 * descriptors. */
static qc_status admit(qc_meeting *meeting, arrivals *so_far, int *socket, int *exit_watch) {
    const hello ours = make_hello(meeting);
    hello theirs;
    if (!qc_socket_receive(*socket, &theirs, sizeof theirs, exit_watch, 1))
        return errno == EPIPE ? QC_OK : fail_receive();

    /* A different version or number of ranks fails at once, since rank 0 then cannot tell which
     * ranks to wait for. Other mismatches are reported after all ranks have arrived, so that every
     * rank gets the error. */
    const int term = first_difference(&ours, &theirs);
    if (term <= TERM_RANKS) return QC_ERROR_MISMATCH;
    if (term < TERM_COUNT)
        snprintf(so_far->disagreement, sizeof so_far->disagreement, "%s", qc_last_error());

    if (theirs.rank >= ours.terms[TERM_RANKS] || meeting->exit_watches[theirs.rank] >= 0) {
        qc_set_error("communicator '%s' already has a rank %" PRIu64, meeting->options->name,
                     theirs.rank);
        return send_report(meeting, *socket, QC_ERROR_ARGUMENT, NULL, 0);
    }
    meeting->sockets[theirs.rank] = *socket;
    meeting->exit_watches[theirs.rank] = *exit_watch;
    meeting->processes[theirs.rank] = theirs.process;
    *socket = *exit_watch = -1;
    so_far->missing--;
    if (theirs.time_left_ns < ours.time_left_ns)
        meeting->timeout.left_ns -= ours.time_left_ns - theirs.time_left_ns;
    return QC_OK;
}

static qc_status fail_missing(const qc_meeting *meeting, int missing) {
    char list[4 * QC_MAX_RANKS] = "";
    size_t length = 0;
    for (int rank = 1; rank < meeting->options->ranks; rank++)
        if (meeting->sockets[rank] < 0)
            length += (size_t)snprintf(list + length, sizeof list - length, ", %d", rank);
    return qc_fail(QC_ERROR_TIMEOUT, "rank%s %s did not join communicator '%s' in time",
                   missing > 1 ? "s" : "", list + 2, meeting->options->name);
}

static qc_status accept_connection(arrivals *so_far) {
    int socket = qc_socket_accept(so_far->listener);
    if (socket < 0)
        return errno == EAGAIN || errno == ECONNABORTED ? QC_OK : qc_fail_errno("accept a rank");
    if (qc_socket_is_same_user(socket) && so_far->pending_count < MAX_PENDING)
        so_far->pending[so_far->pending_count++] = socket;
    else
        qc_close(&socket);
    return QC_OK;
}

static qc_status poll_arrivals(qc_meeting *meeting, arrivals *so_far) {
    const int ranks = meeting->options->ranks;
    struct pollfd sockets[QC_MAX_RANKS + MAX_PENDING];
    for (int i = 0; i < ranks + so_far->pending_count; i++) {
        const int socket = i == 0      ? so_far->listener
                           : i < ranks ? meeting->sockets[i]
                                       : so_far->pending[i - ranks];
        sockets[i] = (struct pollfd){.fd = socket, .events = POLLIN};
    }
    qc_status status = poll_briefly(meeting, sockets, ranks + so_far->pending_count, POLL_MS);
    if (status == QC_ERROR_TIMEOUT) return fail_missing(meeting, so_far->missing);

    /* An admitted rank sends nothing more at this stage unless it has failed, so read its error if
     * its socket has an event. */
    for (int rank = 1; !status && rank < ranks; rank++)
        if (sockets[rank].revents) status = receive_report(meeting, rank, NULL, 0);
    for (int i = so_far->pending_count - 1; !status && i >= 0; i--) {
        if (!sockets[ranks + i].revents) continue;
        int exit_watch = -1;
        status = admit(meeting, so_far, &so_far->pending[i], &exit_watch);
        qc_close(&exit_watch);
        if (status) break;
        qc_close(&so_far->pending[i]);
        so_far->pending[i] = so_far->pending[--so_far->pending_count];
    }
    return !status && sockets[0].revents ? accept_connection(so_far) : status;
}

static qc_status await_hellos(qc_meeting *meeting, int exit_watch) {
    meeting->processes[0] = qc_process_identity();
    meeting->exit_watches[0] = fcntl(exit_watch, F_DUPFD_CLOEXEC, 0);
    if (meeting->exit_watches[0] < 0) return qc_fail_errno("duplicate a descriptor");

    arrivals so_far = {.listener = -1, .missing = meeting->options->ranks - 1};
    qc_status status = so_far.missing ? open_socket(meeting, &so_far.listener) : QC_OK;
    while (!status && so_far.missing)
        status = poll_arrivals(meeting, &so_far);
    qc_close(&so_far.listener);

    if (so_far.disagreement[0]) status = qc_fail(QC_ERROR_MISMATCH, "%s", so_far.disagreement);
    for (int i = 0; i < so_far.pending_count; i++) {
        if (status) send_report(meeting, so_far.pending[i], status, NULL, 0);
        qc_close(&so_far.pending[i]);
    }
    return status;
}

void qc_meeting_open(qc_meeting *meeting, const qc_comm_options *options, qc_file_layout layout) {
    *meeting = (qc_meeting){.options = options, .layout = layout};
    for (int rank = 0; rank < QC_MAX_RANKS; rank++)
        meeting->sockets[rank] = meeting->exit_watches[rank] = -1;
    restart_clock(meeting);
}

qc_status qc_meeting_gather(qc_meeting *meeting, int exit_watch) {
    return meeting->options->rank == 0 ? await_hellos(meeting, exit_watch)
                                       : send_hello(meeting, exit_watch);
}

qc_status qc_meeting_share(qc_meeting *meeting, int *file, int *watched) {
    const int ranks = meeting->options->ranks;
    const bool is_rank_0 = meeting->options->rank == 0;
    int passed[QC_MAX_PASSED] = {*file};
    memcpy(passed + 1, meeting->exit_watches, sizeof meeting->exit_watches);

    qc_status status = is_rank_0 ? QC_OK : receive_report(meeting, 0, passed, 1 + ranks);
    restart_clock(meeting);
    /* Send the descriptors to one rank at a time, and wait for its reply. Otherwise 64 ranks that
     * are threads of one process would exceed its limit on open files. */
    for (int rank = 1; is_rank_0 && !status && rank < ranks; rank++) {
        status = send_report(meeting, meeting->sockets[rank], QC_OK, passed, 1 + ranks);
        if (!status) status = receive_report(meeting, rank, NULL, 0);
    }

    *file = passed[0];
    for (int rank = 0; rank < ranks; rank++) {
        meeting->exit_watches[rank] = -1;
        watched[rank] = passed[1 + rank];
        if (meeting->processes[rank] == qc_process_identity()) qc_close(&watched[rank]);
    }
    if (status || is_rank_0) return status;
    meeting->timeout.left_ns += GRACE_MS * QC_MILLISECOND_NS;
    return send_report(meeting, meeting->sockets[0], QC_OK, NULL, 0);
}

qc_status qc_meeting_close(qc_meeting *meeting, qc_status status) {
    const int ranks = meeting->options->ranks;
    if (meeting->sockets[0] >= 0) {
        const qc_status sent = send_report(meeting, meeting->sockets[0], status, NULL, 0);
        if (!status) status = sent ? sent : receive_report(meeting, 0, NULL, 0);
    }
    for (int rank = 1; !status && rank < ranks; rank++)
        if (meeting->sockets[rank] >= 0) status = receive_report(meeting, rank, NULL, 0);
    for (int rank = 0; rank < ranks; rank++) {
        if (rank > 0 && meeting->sockets[rank] >= 0)
            send_report(meeting, meeting->sockets[rank], status, NULL, 0);
        qc_close(&meeting->sockets[rank]);
        qc_close(&meeting->exit_watches[rank]);
    }
    return status;
}
