/* Run under mpiexec. Deals the ranks to pretend hosts in several ways, and checks each group. */
#include <stdio.h>
#include <string.h>

#include "mpi/mpi_link.h"
#include "series.h"

static int rank, ranks, failures;

static void check(bool passed, const char *what) {
    if (!passed) fprintf(stderr, "rank %d: %s failed: %s\n", rank, what, qc_last_error());
    failures += !passed;
}

static qc_comm *join(int host, qc_comm_options *options) {
    options->struct_bytes = sizeof *options;
    options->rank = rank;
    options->ranks = ranks;
    qc_comm *comm = NULL;
    const qc_status status =
        host < 0 ? qc_comm_create_mpi(MPI_COMM_WORLD, options, &comm)
                 : qc_comm_create_on_hosts(MPI_COMM_WORLD, (uint64_t)host, options, &comm);
    return status ? NULL : comm;
}

static void check_series(int host, int workers, const char *what) {
    qc_comm_options options = {.workers = workers, .buffer_bytes = SERIES_BUFFER_BYTES};
    qc_comm *comm = join(host, &options);
    check(comm && series_run(comm, &options, (series){7, 120, true, true}) == 0, what);
    qc_comm_destroy(comm);
}

static void check_errors(void) {
    qc_comm *comm = join(rank, &(qc_comm_options){.workers = 1 + rank % 2});
    check(!comm && strstr(qc_last_error(), "disagree on workers"), "a mismatch in options");

    comm = join(rank, &(qc_comm_options){.profile = rank == 1 ? "/nonexistent/profile" : ""});
    check(!comm && strstr(qc_last_error(), "on rank 1"), "an error on one rank");

    float values[2] = {0};
    const qc_call call = {sizeof call, 1 + (rank == 1),       values, NULL, values,
                          QC_FP32,     .output_type = QC_FP32};
    comm = join(rank / 2, &(qc_comm_options){0});
    check(qc_all_reduce(comm, &call) == QC_ERROR_MISMATCH && strstr(qc_last_error(), "size"),
          "a mismatch in a call");
    MPI_Barrier(MPI_COMM_WORLD);
    qc_comm_destroy(comm);

    comm = join(rank, &(qc_comm_options){.timeout_ms = 500});
    if (rank != 1)
        check(qc_barrier(comm) == QC_ERROR_TIMEOUT && strstr(qc_last_error(), "rank 1"),
              "a timeout");
    MPI_Barrier(MPI_COMM_WORLD);
    qc_comm_destroy(comm);
}

int main(int argc, char **argv) {
    int threads;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int workers = threads == MPI_THREAD_MULTIPLE ? 2 : 1;
    check_series(-1, workers, "the real hosts");
    check_series(rank, 1, "a host per rank");
    check_series(rank % 2, workers, "two hosts in turn");
    check_series(rank > 0, 1, "two hosts of unequal size");
    check_errors();
    MPI_Finalize();
    return failures != 0;
}
