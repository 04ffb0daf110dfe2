/* The link between hosts, on MPI's point-to-point calls. */
#ifndef QC_MPI_MPI_LINK_H
#define QC_MPI_MPI_LINK_H

#include <qcoll/mpi.h>

#include "collective/link.h"

/* `peers` is from qc_link_init(). Unless this returns NULL, it takes over that and `ranks`. */
qc_link *qc_mpi_link_create(MPI_Comm ranks, const qc_link *peers, int workers);

/* A destroyed link lingers until its peers have closed theirs. This frees those for which they
 * have, and returns whether that was all of them. */
bool qc_mpi_links_sweep(void);

/* qc_comm_create_mpi() for tests: ranks on different islands count as on different hosts. */
qc_status qc_comm_create_on_island(MPI_Comm ranks, int island, const qc_comm_options *options,
                                   qc_comm **comm);

/* Fails with MPI's own words. */
qc_status qc_fail_mpi(qc_status status, const char *what, int code);

#endif
