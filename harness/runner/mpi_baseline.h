/* The `mpi` baseline, which does a case with MPI's collective in place of qcoll's. */
#ifndef HARNESS_RUNNER_MPI_BASELINE_H
#define HARNESS_RUNNER_MPI_BASELINE_H

#include <mpi.h>

#include "cases/operands.h"

void run_mpi_collective(MPI_Comm ranks, int rank, const operands *o, const qc_call *call);

#endif
