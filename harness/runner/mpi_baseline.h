/* The `mpi` baseline: MPI's own collective for each of the library's. */
#ifndef HARNESS_RUNNER_MPI_BASELINE_H
#define HARNESS_RUNNER_MPI_BASELINE_H

#include <mpi.h>

#include "cases/operands.h"

void run_mpi_collective(MPI_Comm ranks, int rank, const operands *o, const qc_call *call);

#endif
