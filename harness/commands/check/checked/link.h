/* A simulated network link between hosts, which gives only the guarantees that a real one must.
 * Packets move only while both ends poll, and a packet creates no happens-before edge for shared
 * memory. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_LINK_H
#define HARNESS_COMMANDS_CHECK_CHECKED_LINK_H

#include "collective/link.h"

/* Creates the link of rank options->rank, and stores it in links[rank]. All ranks share the array
 * `links`, through which each link reaches its peers. */
qc_status qc_pretend_link(qc_link **links, const int *host_of, const qc_comm_options *options);

/* Drops the packets that are under way. */
void qc_pretend_link_renew(qc_link *link);

/* Returns whether `start` lies in one of this worker's buffers for sending or receiving packets. If
 * so, sets *misuse to a message on what is wrong with the access, or to NULL if nothing is. */
bool qc_pretend_link_holds(qc_link *link, int worker, const void *start, size_t bytes, bool writes,
                           const char **misuse);

#endif
