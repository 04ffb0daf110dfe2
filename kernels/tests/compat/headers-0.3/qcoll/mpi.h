/* libqcoll_mpi: a communicator that spans hosts. Ranks on one host use shared memory, and MPI
 * carries the bytes between hosts. The collectives are those of qcoll.h, and give the same bits.
 * Link this library in place of libqcoll. */
#ifndef QCOLL_MPI_H
#define QCOLL_MPI_H

#include <mpi.h>
#include <qcoll/qcoll.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Creates a communicator from the processes of `ranks`, all of which must call this. The options'
 * name, rank and ranks are ignored. More than one worker needs MPI_THREAD_MULTIPLE. After
 * MPI_Finalize, calls that span hosts fail. */
QC_API qc_status qc_comm_create_mpi(MPI_Comm ranks, const qc_comm_options *options, qc_comm **comm);

#ifdef __cplusplus
}
#endif

#endif
