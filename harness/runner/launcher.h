/* A launcher starts ranks, as threads, child processes or the processes of an MPI job, and carries
 * the leader's tasks to them. */
#ifndef HARNESS_RUNNER_LAUNCHER_H
#define HARNESS_RUNNER_LAUNCHER_H

#include "runner/rank.h"

/* A kernel that may crash or hang runs in a child process of its own, where it harms no rank. */
enum { LAUNCH_CONTAINED = LAUNCH_MPI + 1, LAUNCH_COUNT };

typedef struct launcher launcher;
struct launcher {
    int size;                  /* This many ranks exist now. */
    int host_of[QC_MAX_RANKS]; /* A host is named by the lowest rank on it. */
    /* A machine is named by its lowest rank too. Hosts that are containers may share a machine. */
    int machine_of[QC_MAX_RANKS];
    bool abandoned; /* Its threads were still in a call after an interrupt. */

    /* Gives a task to the first `ranks` ranks, starting them if need be, and waits for all their
     * replies. Returns false if one fails or is lost. */
    bool (*run_task)(launcher *self, int ranks, const rank_task *task, reply *replies,
                     problem *why);
    void (*destroy)(launcher *self);
};

/* Makes a launcher of threads for LAUNCH_THREADS, or else of processes. They start on demand. */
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
    int processes;       /* There may be more than the QC_MAX_RANKS that a case can use. */
    uint64_t neighbours; /* Bit r is set if rank r shares rank 0's machine and allowed CPUs. */
    bool bound;          /* mpirun gave different CPUs to the processes of one machine. */
    bool workers_may_call;
} mpi_job;

/* Starts MPI. Only rank 0 returns; the others serve it and exit when its launcher is destroyed. */
bool mpi_job_open(const run_setup *setup, mpi_threads threads, mpi_job *job, problem *why);

/* Returns how long to wait for a reply that should take about `usual_seconds`. */
static inline double patience_seconds(const run_setup *setup, double usual_seconds) {
    return setup->timeout_seconds + 10 * usual_seconds;
}

/* Fails with the first rank's reason if any reply says that the task was not done. */
bool all_done(const rank_task *task, const reply *replies, int ranks, problem *why);

/* Count the hosts of the first `ranks` ranks, and the most of those ranks on any one host. */
int launcher_hosts(const launcher *self, int ranks);
int launcher_most_on_a_host(const launcher *self, int ranks);

#endif
