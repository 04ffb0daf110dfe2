/* A pretend link between hosts, which guarantees no more than a real one must: packets move only
 * while both ends poll, and they order no access to shared memory. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_LINK_H
#define HARNESS_COMMANDS_CHECK_CHECKED_LINK_H

#include "collective/link.h"

/* Creates one rank's link, and stores it in `links`, where it finds its peers by rank. */
qc_status qc_pretend_link(qc_link **links, const int *host_of, const qc_comm_options *options);

/* Drops the packets that are under way. */
void qc_pretend_link_renew(qc_link *link);

/* Returns whether an address is in this worker's packets. If so, *misuse is set to what is wrong
 * with the access, or to NULL. */
bool qc_pretend_link_holds(qc_link *link, int worker, const void *start, size_t bytes, bool writes,
                           const char **misuse);

#endif
