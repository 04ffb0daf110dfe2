/* A way to reach the ranks on other hosts. The library makes the packets, and a carrier such as MPI
 * moves them. */
#ifndef QC_COLLECTIVE_LINK_H
#define QC_COLLECTIVE_LINK_H

#include "transport/message.h"

/* A packet is an envelope and, from its second cache line, a payload of up to one slot. */
enum { QC_PACKET_HEADER_BYTES = 64 };

typedef struct qc_link qc_link;
struct qc_link {
    /* The carrier's part. A worker's calls come from one thread at a time. It has at most
     * QC_IN_FLIGHT pairs of packets with a rank under way, each in a `turn` of its own. An error
     * breaks the communicator, with qc_last_error() as the reason. */

    /* Starts to send a packet to a remote rank, and to receive the next one from the same worker
     * of that rank, which may have any size up to packet_bytes. */
    qc_status (*start)(qc_link *link, int worker, int turn, int rank, const void *packet,
                       size_t bytes, void *incoming);
    /* Makes progress, and says whether both are done. It may be asked again after that. */
    qc_status (*poll)(qc_link *link, int worker, int turn, int rank, bool *done);
    /* Also frees `packets`, once nothing can touch them any more. */
    void (*destroy)(qc_link *link);
    /* Set if each packet costs so much that `auto` should fill the slots, whatever the caches hold.
     */
    bool wants_full_slots;

    /* What qc_link_init() fills in. Hosts are numbered in the order of their lowest ranks. */
    int rank, ranks, hosts;
    int host_of[QC_MAX_RANKS];
    int local_ranks[QC_MAX_RANKS]; /* each rank's number on this host, or -1 if it is on another */
    int host_ranks[QC_MAX_RANKS];  /* how many ranks each host has */
    int host_starts[QC_MAX_RANKS]; /* where its ranks start in by_host */
    int by_host[QC_MAX_RANKS];     /* all ranks, host after host */
    qc_rank_set remotes;
    size_t packet_bytes; /* any packet fits, even from a rank that disagrees on the call */
    uint8_t *packets;    /* NULL if there is one host */
};

/* Ranks with equal `hosts` share memory. window_bytes is as qc_settle_options() leaves it. */
qc_status qc_link_init(qc_link *link, int rank, int ranks, const uint64_t *hosts, int workers,
                       size_t window_bytes);

/* The buffer of the packet that goes to a remote rank. The packet that comes from that rank is
 * received packet_bytes after it. */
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
