#include "collective/link.h"

#include <limits.h>
#include <stdlib.h>

#include "transport/window.h"

_Static_assert((int)QC_PACKET_HEADER_BYTES == QC_CACHE_LINE, "a payload starts on a line");

static void number_hosts(qc_link *link, const uint64_t *hosts) {
    qc_rank_set placed = 0;
    link->hosts = 0;
    for (int lowest = 0, count = 0; lowest < link->ranks; lowest++) {
        if (placed & qc_rank_bit(lowest)) continue;
        const int host = link->hosts++, start = count;
        for (int rank = lowest; rank < link->ranks; rank++) {
            if (hosts[rank] != hosts[lowest]) continue;
            placed |= qc_rank_bit(rank);
            link->host_of[rank] = host;
            link->local_ranks[rank] = hosts[rank] == hosts[link->rank] ? count - start : -1;
            link->by_host[count++] = rank;
        }
        link->host_starts[host] = start;
        link->host_ranks[host] = count - start;
    }
}

qc_status qc_link_init(qc_link *link, int rank, int ranks, const uint64_t *hosts, int workers,
                       size_t window_bytes) {
    link->rank = rank;
    link->ranks = ranks;
    number_hosts(link, hosts);
    link->remotes = 0;
    for (int peer = 0; peer < ranks; peer++)
        if (link->local_ranks[peer] < 0) link->remotes |= qc_rank_bit(peer);
    link->packets = NULL;
    if (!link->remotes) return QC_OK;

    if (window_bytes > INT_MAX)
        return qc_fail(QC_ERROR_ARGUMENT, "across hosts window_bytes must be below 2 GiB");
    /* Make each packet buffer large enough for a whole slot. That costs little if packets are
     * short, since untouched pages take no memory. */
    link->packet_bytes = QC_PACKET_HEADER_BYTES + qc_slot_bytes(window_bytes);
    const int exchanges = workers * QC_IN_FLIGHT * __builtin_popcountll(link->remotes);
    link->packets = aligned_alloc(QC_CACHE_LINE, (size_t)exchanges * 2 * link->packet_bytes);
    if (link->packets) return QC_OK;
    return qc_fail(QC_ERROR_MEMORY, "cannot allocate the buffers between hosts");
}
