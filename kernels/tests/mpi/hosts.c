/* Run under mpiexec. Deals the ranks to pretend hosts in several ways, and checks each.
 * QCOLL_SOAK_CALLS and QCOLL_SOAK_EVENTS set the numbers of calls and of events. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collective/comm.h"
#include "events.h"
#include "mpi/mpi_link.h"
#include "ranks.h"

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
    const qc_status status = host < 0
                                 ? qc_comm_create_mpi(MPI_COMM_WORLD, options, &comm)
                                 : qc_comm_create_on_island(MPI_COMM_WORLD, host, options, &comm);
    return status ? NULL : comm;
}

static void check_series(int host, int workers, const char *what) {
    qc_comm_options options = {.workers = workers, .buffer_bytes = SERIES_BUFFER_BYTES};
    qc_comm *comm = join(host, &options);
    const series wanted = {7, count_from_environment("QCOLL_SOAK_CALLS", 180), .delays = true};
    check(comm && series_run(comm, &options, wanted).right_calls == wanted.calls, what);
    qc_comm_destroy(comm);
}

static int events_host;

static qc_status join_for_event(qc_comm_options *options, qc_comm **comm) {
    *comm = join(events_host, options);
    return *comm ? QC_OK : QC_ERROR_SYSTEM;
}

static void check_events(int workers) {
    const int hosts[] = {-1, rank, rank / 2};
    const long events = (count_from_environment("QCOLL_SOAK_EVENTS", 90) + 2) / 3;
    long counts[3] = {0}; /* events, right calls, errors */
    for (int i = 0; i < 3; i++) {
        events_host = hosts[i];
        const qc_comm_options options = {.rank = rank, .ranks = ranks, .workers = i ? workers : 1};
        const event_tally tally = events_run(join_for_event, options, NULL, (uint64_t)i, events);
        check(!tally.faults && tally.events == events, "the series with events");
        counts[0] += rank == 0 ? tally.events : 0;
        counts[1] += tally.right_calls;
        counts[2] += tally.errors;
    }
    MPI_Allreduce(MPI_IN_PLACE, counts, 3, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    check(counts[2] > counts[0] / 2, "causing errors");
    if (rank == 0)
        printf("%ld events: %ld right calls, %ld errors\n", counts[0], counts[1], counts[2]);

    /* Every peer has said goodbye by now, so nothing may linger for long. */
    for (int i = 0; i < 20000 && !qc_mpi_links_sweep(); i++)
        qc_pause_ns(QC_MILLISECOND_NS);
    check(qc_mpi_links_sweep(), "freeing the links");
}

static void check_that_rank_0_is_followed(void) {
    char profile[] = "/tmp/qcoll-profile-XXXXXX";
    write_profile(profile, ranks, 512);
    qc_comm *comm = join(rank / 2, &(qc_comm_options){.profile = rank == 0 ? profile : ""});
    remove(profile);
    check(comm && chunk_of_profiled_call(comm) == 512, "following rank 0");
    check((strstr(qc_comm_warnings(comm), "profile of rank 0") != NULL) == (rank != 0),
          "a warning");
    qc_comm_destroy(comm);
}

static void check_that_a_late_host_is_recorded(void) {
    char record[] = "/tmp/qcoll-record-XXXXXX";
    close(mkstemp(record));
    setenv("QCOLL_RECORD", record, true);
    qc_comm *comm = join(rank / 2, &(qc_comm_options){0});
    unsetenv("QCOLL_RECORD");
    for (int i = 0; comm && i < 4; i++) {
        if (i && rank == ranks - 1) qc_pause_ns(200 * QC_MILLISECOND_NS);
        check(qc_barrier(comm) == QC_OK, "a recorded call");
    }
    check(comm && (rank || comm->recorder->late_ns[ranks - 1] > 50 * QC_MILLISECOND_NS),
          "finding the late rank");
    qc_comm_destroy(comm);
    struct stat info;
    check(!stat(record, &info) && (info.st_size > 0) == (rank == 0), "writing on rank 0 alone");
    remove(record);
}

static qc_status sum_per_host(qc_comm *comm, qc_op op, size_t elements) {
    uint16_t *values = calloc(elements, sizeof *values);
    const size_t own = op == QC_REDUCE_SCATTER ? elements / (size_t)ranks * (size_t)rank : 0;
    const qc_call call = {sizeof call, elements,           values,
                          NULL,        values + own,       QC_BF16,
                          QC_BF16,     {.codes = QC_INT8}, .sum = QC_SUM_PER_HOST};
    const qc_status status = qc_collective(comm, op, &call);
    free(values);
    return status;
}

/* Each host's sum leaves it once, however many ranks it has. */
static void check_traffic(void) {
    const size_t elements = (size_t)ranks << 18;
    const int dealt[] = {rank > 0, rank % 2, rank % 3, rank};
    for (int i = 0; i < 8; i++) {
        const qc_op op = i % 2 ? QC_REDUCE_SCATTER : QC_ALL_REDUCE;
        qc_comm *comm = join(dealt[i / 2], &(qc_comm_options){0});
        check(sum_per_host(comm, op, elements) == QC_OK, "a sum per host");
        const int hosts = comm->link->hosts;
        double sent = (double)qc_comm_sent_bytes(comm);
        MPI_Allreduce(MPI_IN_PLACE, &sent, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        const double least = (double)elements * 132 / 128 * (hosts - 1) * (i % 2 ? 1 : 2);
        check(sent >= least && sent < least * 1.02, "sending each sum once");
        const size_t part = qc_longest_part(&comm->plan->crossing, 32 << 10);
        check(comm->plan->tuning.chunk_elements < part, "packets that Open MPI sends at once");
        qc_comm_destroy(comm);
    }
}

static void check_errors_per_host(void) {
    qc_comm *comm = join(rank / 2, &(qc_comm_options){0});
    float value = 0;
    const qc_call call = {
        sizeof call, 1,       &value,  NULL,
        &value,      QC_FP32, QC_FP32, .sum = rank == 1 ? QC_SUM_EXACT : QC_SUM_PER_HOST};
    check(qc_all_reduce(comm, &call) == QC_ERROR_MISMATCH && strstr(qc_last_error(), "the sum"),
          "a mismatch in the sum");
    MPI_Barrier(MPI_COMM_WORLD);
    qc_comm_destroy(comm);

    for (int hosts = 2; hosts <= 3; hosts++) {
        comm = join(rank % hosts, &(qc_comm_options){.timeout_ms = 300});
        if (rank % hosts != 1)
            check(sum_per_host(comm, QC_ALL_REDUCE, 1 << 20) == QC_ERROR_TIMEOUT, "a silent host");
        MPI_Barrier(MPI_COMM_WORLD);
        qc_comm_destroy(comm);
    }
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

/* Rank 1 comes only once the others have given up, and they try again. */
static void check_that_joining_times_out(void) {
    MPI_Comm side;
    MPI_Comm_dup(MPI_COMM_WORLD, &side);
    if (rank != 1)
        check(!join(rank / 2, &(qc_comm_options){.timeout_ms = 200}) &&
                  strstr(qc_last_error(), "joined within 200 ms"),
              "a timeout in joining");
    MPI_Barrier(side);
    qc_comm *comm = join(rank / 2, &(qc_comm_options){0});
    check(comm && qc_barrier(comm) == QC_OK, "joining after a timeout");
    qc_comm_destroy(comm);
    MPI_Comm_free(&side);
}

/* Rank 1 comes once the others have given up, and gives up too. Then all try again. */
static void check_that_all_can_try_again(void) {
    MPI_Comm side;
    MPI_Comm_dup(MPI_COMM_WORLD, &side);
    if (rank == 1) MPI_Barrier(side);
    check(!join(rank / 2, &(qc_comm_options){.timeout_ms = 300}), "a timeout on every rank");
    if (rank != 1) MPI_Barrier(side);
    MPI_Barrier(side);
    qc_comm *comm = join(rank / 2, &(qc_comm_options){.timeout_ms = 20000});
    check(comm && qc_barrier(comm) == QC_OK, "joining after every rank has timed out");
    qc_comm_destroy(comm);
    MPI_Comm_free(&side);
}

static bool is_refused(MPI_Comm given, const char *cause) {
    qc_comm *comm;
    const qc_comm_options options = {.struct_bytes = sizeof options};
    return qc_comm_create_mpi(given, &options, &comm) == QC_ERROR_ARGUMENT &&
           strstr(qc_last_error(), cause);
}

static void check_that_an_intercommunicator_is_refused(void) {
    MPI_Comm half, both;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(rank % 2), 0, &both);
    check(is_refused(both, "intercommunicator"), "refusing an intercommunicator");
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

static void finalize_with_a_handle_left(void) {
    qc_comm *comm = join(rank, &(qc_comm_options){0});
    MPI_Finalize();
    check(qc_barrier(comm) == QC_ERROR_PEER_LOST && strstr(qc_last_error(), "finalized"),
          "a call after MPI_Finalize");
    qc_comm_destroy(comm);
    check(is_refused(MPI_COMM_WORLD, "finalized"), "joining after MPI_Finalize");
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
    check_series(rank % 3, workers, "three hosts in turn");
    check_traffic();
    check_that_rank_0_is_followed();
    check_that_a_late_host_is_recorded();
    check_events(workers);
    check_errors();
    check_errors_per_host();
    check_that_joining_times_out();
    check_that_all_can_try_again();
    check_that_an_intercommunicator_is_refused();
    finalize_with_a_handle_left();
    return failures != 0;
}
