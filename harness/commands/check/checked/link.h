/* A pretend link between hosts. It does the least that a carrier may: packets move only while both
 * ends poll, and order nothing in shared memory. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_LINK_H
#define HARNESS_COMMANDS_CHECK_CHECKED_LINK_H

#include "collective/link.h"

/* `options` are those of all ranks, and are narrowed to this rank's host. The link enters itself in
 * `links`, by rank, and finds its peers there. */
qc_status qc_pretend_link(qc_link **links, const int *host_of, qc_comm_options *options);

/* Drops the packets that are under way. */
void qc_pretend_link_renew(qc_link *link);

/* Whether the address is in this worker's packets. If so, *misuse says what is wrong with the
 * access, or is NULL. */
bool qc_pretend_link_holds(qc_link *link, int worker, const void *start, size_t bytes, bool writes,
                           const char **misuse);

#endif
