#include "collective/join_hosts.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "collective/comm.h"
#include "platform/random.h"
#include "platform/socket.h"
#include "platform/wait.h"

/* ---- Steps ---- */

/* What a rank tells the others about itself while they join. */
typedef struct facts {
    uint64_t token; /* a random number that makes the communicator's name unique */
    uint64_t host;
    uint64_t workers, window_bytes, tuning_bytes;
} facts;

/* The message that each rank sends in each step of joining. Never change its size or move
 * wire_version: ranks of different releases must be able to read each other's version, so that they
 * can refuse to join. */
typedef struct report {
    uint32_t wire_version;
    qc_status status;
    char message[QC_MESSAGE_BYTES];
    facts facts;
} report;

typedef struct joining {
    qc_carrier *carrier;
    qc_status status; /* the same on every rank; once it is an error, steps do nothing */
    report all[QC_MAX_RANKS];
} joining;

/* Sends `status` and `own` to all ranks, and returns whether every rank succeeded. If several ranks
 * failed, the lowest qc_status is kept, so that a root cause wins over the timeouts that it led
 * to. */
static bool agree(joining *j, qc_status status, facts own) {
    if (j->status) return false;
    report sent = {QC_WIRE_VERSION, status, .facts = own};
    if (status) snprintf(sent.message, sizeof sent.message, "%s", qc_last_error());
    j->status = j->carrier->all_gather(j->carrier, &sent, sizeof sent, j->all);
    if (j->status) return false;

    for (int rank = 0; rank < j->carrier->ranks; rank++) {
        const report *theirs = &j->all[rank];
        if (theirs->wire_version != QC_WIRE_VERSION) {
            j->status =
                qc_fail(QC_ERROR_MISMATCH, "ranks %d and %d run different releases of qcoll",
                        j->carrier->rank, rank);
            break;
        }
        if (theirs->status && (!j->status || theirs->status < j->status))
            j->status = qc_fail(theirs->status, "on rank %d: %s", rank, theirs->message);
    }
    return !j->status;
}

static joining begin(qc_carrier *carrier) {
    joining j = {carrier, .status = QC_OK};
    if (carrier->ranks > QC_MAX_RANKS)
        j.status = qc_fail(QC_ERROR_ARGUMENT, "ranks is %d; it must be from 1 to %d",
                           carrier->ranks, QC_MAX_RANKS);
    return j;
}

static uint64_t new_token(void) {
    uint64_t state = qc_process_identity();
    return qc_random_next(&state) + (uint64_t)qc_now_ns();
}

/* ---- Who shares a host ---- */

static void name_socket(char name[QC_MAX_NAME_BYTES], int island, int rank, uint64_t token) {
    snprintf(name, QC_MAX_NAME_BYTES, "host-%d-%d-%" PRIx64, island, rank, token);
}

/* Finds the lowest rank on this rank's host, which serves as the host's number. */
static qc_status find_lowest(const joining *j, int island, uint64_t *lowest) {
    for (*lowest = 0; *lowest < (uint64_t)j->carrier->rank; ++*lowest) {
        char name[QC_MAX_NAME_BYTES];
        name_socket(name, island, (int)*lowest, j->all[*lowest].facts.token);
        int socket = qc_socket_connect(name);
        if (socket < 0 && errno != ECONNREFUSED) return qc_fail_errno("look for another rank");
        const bool is_here = socket >= 0 && qc_socket_is_same_user(socket);
        qc_close(&socket);
        if (is_here) break;
    }
    return QC_OK;
}

qc_status qc_find_hosts(qc_carrier *carrier, int island, uint64_t *hosts) {
    joining j = begin(carrier);
    facts own = {.token = new_token()};
    char name[QC_MAX_NAME_BYTES];
    name_socket(name, island, carrier->rank, own.token);
    int listener = qc_socket_listen(name);
    if (agree(&j, listener < 0 ? qc_fail_errno("open a socket") : QC_OK, own)) {
        const qc_status status = find_lowest(&j, island, &own.host);
        agree(&j, status, own);
    }
    qc_close(&listener);
    for (int rank = 0; !j.status && rank < carrier->ranks; rank++)
        hosts[rank] = j.all[rank].facts.host;
    return j.status;
}

/* ---- Joining ---- */

static qc_status settle(const qc_carrier *carrier, const qc_comm_options *given, const char *name,
                        qc_comm_options *options) {
    const qc_status status = qc_read_options(given, options);
    if (status) return status;
    options->name = name;
    options->rank = carrier->rank;
    options->ranks = carrier->ranks;
    return qc_settle_options(options);
}

static qc_status compare_options(const joining *j, facts own) {
    for (int rank = 0; rank < j->carrier->ranks; rank++) {
        const facts *theirs = &j->all[rank].facts;
        if (theirs->workers != own.workers || theirs->window_bytes != own.window_bytes)
            return qc_fail(QC_ERROR_MISMATCH, "ranks %d and %d disagree on %s", j->carrier->rank,
                           rank, theirs->workers != own.workers ? "workers" : "window_bytes");
    }
    return QC_OK;
}

/* Returns the link that carries packets to the other hosts. Returns NULL if all ranks are on one
 * host, or on an error, which is left in j->status. */
static qc_link *link_hosts(joining *j, const uint64_t *hosts, const qc_comm_options *options,
                           facts own) {
    qc_link peers = {0}, *link = NULL;
    qc_status status = compare_options(j, own);
    if (!status)
        status = qc_link_init(&peers, options->rank, options->ranks, hosts, options->workers,
                              options->window_bytes);
    if (agree(j, status, own) && peers.remotes)
        agree(j, j->carrier->make_link(j->carrier, &peers, options->workers, &link), own);

    if (!link) free(peers.packets);
    if (link && j->status) link->destroy(link);
    return j->status ? NULL : link;
}

static void follow_rank_0(joining *j, qc_comm *comm) {
    const bool leads = j->carrier->rank == 0;
    qc_packed_tuning tuning = {0};
    const qc_status status = leads ? qc_pack_tuning(comm, &tuning) : QC_OK;
    if (agree(j, status, (facts){.tuning_bytes = tuning.bytes}) && !leads) {
        tuning.bytes = j->all[0].facts.tuning_bytes;
        tuning.start = malloc(tuning.bytes);
    }
    if (!j->status &&
        agree(j, tuning.start ? QC_OK : qc_fail_errno("allocate the tuning"), (facts){0}))
        j->status = j->carrier->broadcast(j->carrier, tuning.start, tuning.bytes);
    if (!j->status) agree(j, qc_follow_tuning(comm, tuning), (facts){0});
    free(tuning.start);
}

qc_status qc_comm_create_on_hosts(qc_carrier *carrier, const uint64_t *hosts,
                                  const qc_comm_options *given, qc_comm **comm) {
    *comm = NULL;
    joining j = begin(carrier);
    char name[QC_MAX_NAME_BYTES] = "hosts";
    qc_comm_options options = {0};
    const qc_status status = settle(carrier, given, name, &options);
    const facts own = {new_token(), .workers = (uint64_t)options.workers,
                       .window_bytes = options.window_bytes};
    if (!agree(&j, status, own)) return j.status;
    snprintf(name, sizeof name, "hosts-%" PRIx64 "-%" PRIx64, j.all[0].facts.token,
             hosts[carrier->rank]);

    qc_link *link = link_hosts(&j, hosts, &options, own);
    if (j.status) return j.status;
    if (agree(&j, qc_comm_create_linked(&options, link, comm), own) && link)
        follow_rank_0(&j, *comm);
    if (j.status) {
        qc_comm_destroy(*comm);
        *comm = NULL;
    }
    return j.status;
}
