/* Implements qc_link, which carries packets between hosts, with MPI's point-to-point calls. */
#ifndef QC_MPI_MPI_LINK_H
#define QC_MPI_MPI_LINK_H

#include <qcoll/mpi.h>

#include "collective/link.h"

/* Creates an MPI link to the ranks that `peers` describes. On success the link owns `ranks` and the
 * packet buffers of `peers`. Returns NULL if memory runs out. */
qc_link *qc_mpi_link_create(MPI_Comm ranks, const qc_link *peers, int workers);

/* Frees the links that have finished closing. A link's destroy() only starts to close it: the link
 * stays allocated until all its peers have closed their ends too. Returns true if no link is still
 * closing. */
bool qc_mpi_links_sweep(void);

/* Acts like qc_comm_create_mpi(), but treats ranks that pass different values of `island` as if
 * they were on different hosts. This lets tests span "hosts" on one machine. */
qc_status qc_comm_create_on_island(MPI_Comm ranks, int island, const qc_comm_options *options,
                                   qc_comm **comm);

/* Sets the error "MPI cannot WHAT: " with MPI's text for `code`, and returns `status`. */
qc_status qc_fail_mpi(qc_status status, const char *what, int code);

#endif
