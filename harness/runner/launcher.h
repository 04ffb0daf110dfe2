/* A launcher starts ranks, as threads, child processes or the processes of an MPI job. It carries
 * tasks to them from the leader, the thread that runs the benchmark. */
#ifndef HARNESS_RUNNER_LAUNCHER_H
#define HARNESS_RUNNER_LAUNCHER_H

#include "runner/rank.h"

/* LAUNCH_CONTAINED runs a kernel that may crash or hang, such as a user's, in a separate child
 * process. */
enum { LAUNCH_CONTAINED = LAUNCH_MPI + 1, LAUNCH_COUNT };

typedef struct launcher launcher;
struct launcher {
    int size;                  /* how many ranks are running */
    int host_of[QC_MAX_RANKS]; /* for each rank, the lowest rank on its host */
    /* For each rank, the lowest rank on its physical machine. Containers on one machine count as
     * separate hosts. */
    int machine_of[QC_MAX_RANKS];
    bool abandoned; /* After an interrupt, the ranks' threads were left running in a call. */

    /* Gives a task to the first `ranks` ranks, starting them if need be, and waits for all their
     * replies. Returns false if one fails or is lost. */
    bool (*run_task)(launcher *self, int ranks, const rank_task *task, reply *replies,
                     problem *why);
    void (*destroy)(launcher *self);
};

/* Makes a launcher whose ranks are threads if `launch` is LAUNCH_THREADS, and child processes
 * otherwise. A rank starts when it gets its first task. */
launcher *local_launcher_create(const run_setup *setup, int launch);

/* Ends the ranks. The next task starts new ones. */
void local_launcher_stop(launcher *base);

typedef enum mpi_threads {
    MPI_HAS_ONE_THREAD,
    MPI_CALLED_BY_ONE_THREAD,
    MPI_CALLED_BY_WORKERS,
} mpi_threads;

typedef struct mpi_job {
    launcher *ranks;
    int processes;       /* the job's size, which may exceed QC_MAX_RANKS */
    uint64_t neighbours; /* Bit r is set if rank r shares rank 0's machine and allowed CPUs. */
    bool bound;          /* mpirun gave different CPUs to the processes of one machine. */
    bool workers_may_call;
} mpi_job;

/* Starts MPI. Only rank 0 returns. The other ranks carry out its tasks, and exit when it destroys
 * `job->ranks`. */
bool mpi_job_open(const run_setup *setup, mpi_threads threads, mpi_job *job, problem *why);

/* Returns how long to wait for a reply that should take about `usual_seconds`. */
static inline double patience_seconds(const run_setup *setup, double usual_seconds) {
    return setup->timeout_seconds + 10 * usual_seconds;
}

/* Fails if any rank replied that its task failed, with the reason of the lowest such rank. */
bool all_done(const rank_task *task, const reply *replies, int ranks, problem *why);

/* Both functions count only the first `ranks` ranks. launcher_hosts() returns how many hosts those
 * ranks are on. launcher_most_on_a_host() returns the most ranks that any one host has. */
int launcher_hosts(const launcher *self, int ranks);
int launcher_most_on_a_host(const launcher *self, int ranks);

#endif
