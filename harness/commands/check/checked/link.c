#include "commands/check/checked/link.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"
#include "commands/check/checked/run.h"
#include "transport/access.h"

enum { IDLE, STARTED, MOVED };

/* A transfer of one packet each way. The worker must not touch either buffer until poll_step() has
 * seen `state` become MOVED. */
typedef struct link_step {
    _Atomic uint32_t state;
    const void *packet;
    void *incoming;
    size_t bytes, received_bytes;
} link_step;

/* The connection from a worker to the same worker of a remote rank. */
typedef struct channel {
    link_step turns[QC_IN_FLIGHT];
    /* Points to the `turns` under way, in the order of their start. */
    link_step *queue[QC_IN_FLIGHT];
    unsigned started, moved;
} channel;

typedef struct pretend_link {
    qc_link link;
    qc_link **peers;
    int workers;
    bool is_polling[QC_MAX_WORKERS];
    channel channels[];
} pretend_link;

static channel *channel_of(qc_link *link, int worker, int rank) {
    return &((pretend_link *)link)->channels[worker * link->ranks + rank];
}

static qc_status start(qc_link *link, int worker, int turn, int rank, const void *packet,
                       size_t bytes, void *incoming) {
    channel *to = channel_of(link, worker, rank);
    link_step *own = &to->turns[turn];
    if (own->state != IDLE)
        return qc_fail(QC_ERROR_PEER_LOST, "a packet to rank %d is still under way", rank);
    if (bytes > link->packet_bytes)
        return qc_fail(QC_ERROR_PEER_LOST, "a packet to rank %d is too long", rank);
    *own = (link_step){STARTED, packet, incoming, bytes, 0};
    to->queue[to->started++ % QC_IN_FLIGHT] = own;
    return QC_OK;
}

static void receive(link_step *to, const link_step *from) {
    memcpy(to->incoming, from->packet, from->bytes);
    to->received_bytes = from->bytes;
    to->state = MOVED;
    qc_schedule_wake(qc_current_run->schedule, (uintptr_t)&to->state);
}

static void move_packets(qc_link *link, int worker, int rank) {
    qc_link *peer = ((pretend_link *)link)->peers[rank];
    if (!((pretend_link *)peer)->is_polling[worker]) return;
    channel *here = channel_of(link, worker, rank), *there = channel_of(peer, worker, link->rank);
    while (here->moved != here->started && there->moved != there->started) {
        link_step *ours = here->queue[here->moved++ % QC_IN_FLIGHT];
        link_step *theirs = there->queue[there->moved++ % QC_IN_FLIGHT];
        receive(ours, theirs);
        receive(theirs, ours);
    }
}

/* Blocks until the packets have moved, instead of returning with *done false. All ranks are
 * simulated on one thread, so a worker that polled in a loop would never let its peers run. */
static qc_status poll_step(qc_link *link, int worker, int turn, int rank, bool *done) {
    bool *is_polling = &((pretend_link *)link)->is_polling[worker];
    link_step *own = &channel_of(link, worker, rank)->turns[turn];
    QC_FOR_RANKS (remote, link->remotes)
        move_packets(link, worker, remote);
    *is_polling = true;
    *done = qc_hook_wait(&own->state, STARTED, QC_HERE);
    *is_polling = false;
    if (!*done) return qc_fail(QC_ERROR_TIMEOUT, "rank %d did not answer", rank);
    own->state = IDLE;
    return QC_OK;
}

static void destroy(qc_link *link) {
    free(link->packets);
    free(link);
}

qc_status qc_pretend_link(qc_link **links, const int *host_of, const qc_comm_options *options) {
    const int rank = options->rank, ranks = options->ranks;
    uint64_t hosts[QC_MAX_RANKS];
    for (int each = 0; each < ranks; each++)
        hosts[each] = (uint64_t)host_of[each];
    pretend_link *self =
        allocate(1, sizeof *self + (size_t)(options->workers * ranks) * sizeof(channel));
    *self = (pretend_link){.link = {.start = start, .poll = poll_step, .destroy = destroy},
                           .peers = links,
                           .workers = options->workers};
    qc_link *link = &self->link;
    const qc_status status =
        qc_link_init(link, rank, ranks, hosts, options->workers, options->window_bytes);
    if (status) destroy(link);
    links[rank] = status ? NULL : link;
    return status;
}

void qc_pretend_link_renew(qc_link *link) {
    pretend_link *self = (pretend_link *)link;
    memset(self->channels, 0, (size_t)(self->workers * link->ranks) * sizeof(channel));
}

static const char *misuse_of(const link_step *own, size_t offset, size_t bytes, bool writes,
                             size_t packet_bytes) {
    if (own->state != IDLE) return "The packet is still under way: no poll has seen it done.";
    if (writes)
        return offset + bytes <= packet_bytes ? NULL : "The bytes are outside the packet to send.";
    return offset >= packet_bytes && offset + bytes <= packet_bytes + own->received_bytes
               ? NULL
               : "The bytes are outside the packet that was received.";
}

bool qc_pretend_link_holds(qc_link *link, int worker, const void *start, size_t bytes, bool writes,
                           const char **misuse) {
    for (int turn = 0; turn < QC_IN_FLIGHT; turn++) {
        QC_FOR_RANKS (rank, link->remotes) {
            const size_t offset =
                (uintptr_t)start - (uintptr_t)qc_link_packet(link, worker, turn, rank);
            if (offset >= 2 * link->packet_bytes) continue;
            *misuse = misuse_of(&channel_of(link, worker, rank)->turns[turn], offset, bytes, writes,
                                link->packet_bytes);
            return true;
        }
    }
    return false;
}
