/* Making a communicator whose ranks may be on several hosts. A carrier, such as MPI or Gloo, lets
 * them talk while they join. Every rank takes every step, whatever went wrong before it, so that a
 * failure on one rank is an error on all and never a hang. */
#ifndef QC_COLLECTIVE_JOIN_HOSTS_H
#define QC_COLLECTIVE_JOIN_HOSTS_H

#include "collective/link.h"

/* The operations that joining needs from a library such as MPI. All ranks call each of them
 * together. If one fails, the carrier is not used again. */
typedef struct qc_carrier qc_carrier;
struct qc_carrier {
    int rank, ranks;
    qc_status (*all_gather)(qc_carrier *carrier, const void *own, size_t bytes, void *all);
    qc_status (*broadcast)(qc_carrier *carrier, void *data, size_t bytes); /* from rank 0 */
    /* Creates the link that carries packets to other hosts. `peers` says which rank is on which
     * host, and the new link takes ownership of peers->packets. Unlike the two functions above,
     * this one may fail and leave the carrier in use, so that the other ranks can be told. */
    qc_status (*make_link)(qc_carrier *carrier, const qc_link *peers, int workers, qc_link **link);
};

/* Sets hosts[r] to a number that identifies rank r's host. Two ranks count as being on one host if
 * they can reach each other's Unix sockets, which they need in order to share memory. Host names
 * and boot ids would mislead, as containers and cloned virtual machines can share them. Ranks that
 * pass different values of `island` count as being on different hosts, which is for tests. */
qc_status qc_find_hosts(qc_carrier *carrier, int island, uint64_t *hosts);

/* Creates the communicator. The options' rank, ranks and name are ignored: `rank` and `ranks` come
 * from the carrier, and a unique name is generated. */
qc_status qc_comm_create_on_hosts(qc_carrier *carrier, const uint64_t *hosts,
                                  const qc_comm_options *given, qc_comm **comm);

#endif
