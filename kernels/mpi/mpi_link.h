/* The link between hosts, on MPI's point-to-point calls. */
#ifndef QC_MPI_MPI_LINK_H
#define QC_MPI_MPI_LINK_H

#include <qcoll/mpi.h>

#include "collective/link.h"

/* `peers` is from qc_link_init(). Unless this returns NULL, it takes over that and `ranks`. */
qc_link *qc_mpi_link_create(MPI_Comm ranks, const qc_link *peers, int workers);

/* In place of its destroy(), for a link that some rank could not make, and that none has used. */
void qc_mpi_link_free(qc_link *link);

/* A destroyed link lingers until its peers have closed theirs. This frees those for which they
 * have, and returns whether that was all of them. */
bool qc_mpi_links_sweep(void);

/* Ranks with the same `host` share memory. qc_comm_create_mpi() finds that out; tests choose it. */
qc_status qc_comm_create_on_hosts(MPI_Comm ranks, uint64_t host, const qc_comm_options *given,
                                  qc_comm **comm);

/* Fails with MPI's own words. */
qc_status qc_fail_mpi(qc_status status, const char *what, int code);

#endif
