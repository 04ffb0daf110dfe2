/* A way to reach the ranks on other hosts. The library makes the packets, and a carrier such as MPI
 * moves them. */
#ifndef QC_COLLECTIVE_LINK_H
#define QC_COLLECTIVE_LINK_H

#include "transport/message.h"

/* A packet is a header of this size, which describes the call, and up to one slot of data. */
enum { QC_PACKET_HEADER_BYTES = 64 };

typedef struct qc_link qc_link;
struct qc_link {
    /* The carrier provides the functions below. Calls with the same `worker` come from one thread
     * at a time. A worker may have up to QC_IN_FLIGHT exchanges of packets under way with each
     * rank, and `turn` numbers those exchanges from 0. An error breaks the communicator, with
     * qc_last_error() as the reason. */

    /* Starts sending `packet` to a remote rank, and receiving that rank's next packet for this
     * worker into `incoming`. The incoming packet may have any size up to packet_bytes. */
    qc_status (*start)(qc_link *link, int worker, int turn, int rank, const void *packet,
                       size_t bytes, void *incoming);
    /* Makes progress on the send and the receive that start() began, and sets *done once both have
     * ended. It may be called any number of times. */
    qc_status (*poll)(qc_link *link, int worker, int turn, int rank, bool *done);
    /* Closes the link, and frees `packets` once no transfer can touch them any more. */
    void (*destroy)(qc_link *link);
    /* True if each packet has a high fixed cost, so `auto` should make packets as large as a
     * slot. */
    bool wants_full_slots;

    /* qc_link_init() fills in the rest. Hosts are numbered in the order of their lowest ranks. */
    int rank, ranks, hosts;
    int host_of[QC_MAX_RANKS];
    int local_ranks[QC_MAX_RANKS]; /* each rank's number on this host, or -1 if it is on another */
    int host_ranks[QC_MAX_RANKS];  /* how many ranks each host has */
    int host_starts[QC_MAX_RANKS]; /* where each host's ranks start in by_host */
    int by_host[QC_MAX_RANKS];     /* all ranks, host after host */
    qc_rank_set remotes;
    size_t packet_bytes; /* the size of each packet buffer; no call's packet is larger */
    uint8_t *packets; /* the send and receive buffers of all workers; NULL if there is one host */
};

/* Fills in which rank is on which host, and allocates the packet buffers. Ranks with equal entries
 * in `hosts` share memory. `window_bytes` must already be defaulted and rounded, as by
 * qc_settle_options(). */
qc_status qc_link_init(qc_link *link, int rank, int ranks, const uint64_t *hosts, int workers,
                       size_t window_bytes);

/* Returns the send buffer for a remote rank. The receive buffer lies packet_bytes after it. */
static inline uint8_t *qc_link_packet(const qc_link *link, int worker, int turn, int rank) {
    const int remotes = __builtin_popcountll(link->remotes);
    const int index = __builtin_popcountll(link->remotes & (qc_rank_bit(rank) - 1));
    return link->packets +
           (size_t)((worker * QC_IN_FLIGHT + turn) * remotes + index) * 2 * link->packet_bytes;
}

/* Creates a communicator that reaches other hosts through `link`. The communicator owns the link,
 * even on failure. */
qc_status qc_comm_create_linked(const qc_comm_options *given, qc_link *link, qc_comm **comm);

#endif
