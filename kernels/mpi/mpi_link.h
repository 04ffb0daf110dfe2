/* The link between hosts, on MPI's point-to-point calls. */
#ifndef QC_MPI_MPI_LINK_H
#define QC_MPI_MPI_LINK_H

#include <qcoll/mpi.h>

#include "collective/link.h"

/* Creates an MPI link to the ranks that `peers` describes. On success the link owns `ranks` and the
 * packet buffers of `peers`. Returns NULL if memory runs out. */
qc_link *qc_mpi_link_create(MPI_Comm ranks, const qc_link *peers, int workers);

/* Frees each destroyed link whose peers have closed their ends too; until then it must be kept.
 * Returns true if no destroyed link is left. */
bool qc_mpi_links_sweep(void);

/* Creates a communicator for tests, as if ranks with different `island`s were on other hosts. */
qc_status qc_comm_create_on_island(MPI_Comm ranks, int island, const qc_comm_options *options,
                                   qc_comm **comm);

/* Sets the error "MPI cannot WHAT: " with MPI's text for `code`, and returns `status`. */
qc_status qc_fail_mpi(qc_status status, const char *what, int code);

#endif
