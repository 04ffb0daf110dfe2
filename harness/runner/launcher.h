/* The ranks of one launch, as the leader sees them. */
#ifndef HARNESS_RUNNER_LAUNCHER_H
#define HARNESS_RUNNER_LAUNCHER_H

#include "runner/rank.h"

/* Contained kernels have a child process of their own, so that they can harm no other rank. */
enum { LAUNCH_CONTAINED = LAUNCH_MPI + 1, LAUNCH_COUNT };

typedef struct launcher launcher;
struct launcher {
    int size;                     /* ranks that exist now */
    int host_of[QC_MAX_RANKS];    /* as the lowest rank on the same host */
    int machine_of[QC_MAX_RANKS]; /* likewise; hosts that are containers may share a machine */
    bool abandoned;               /* its threads were still at work after an interrupt */

    /* Gives a task to the first `ranks` ranks, starting them if need be, and waits for all their
     * replies. False if one fails or is lost. */
    bool (*run_task)(launcher *self, int ranks, const rank_task *task, reply *replies,
                     problem *why);
    void (*destroy)(launcher *self);
};

/* Threads or child processes, which are started when first needed. */
launcher *local_launcher_create(const run_setup *setup, int launch);

/* Ends the ranks. The next exchange starts new ones. */
void local_launcher_stop(launcher *base);

typedef enum mpi_threads {
    MPI_HAS_ONE_THREAD,
    MPI_CALLED_BY_ONE_THREAD,
    MPI_CALLED_BY_WORKERS,
} mpi_threads;

typedef struct mpi_job {
    launcher *ranks;
    int processes;       /* may exceed the QC_MAX_RANKS that a case can use */
    uint64_t neighbours; /* of rank 0, as for location_find() */
    bool bound;          /* the launcher gave the processes of a machine different CPUs */
    bool workers_may_call;
} mpi_job;

/* Starts MPI. Only rank 0 returns; the others serve it and exit when its launcher is destroyed. */
bool mpi_job_open(const run_setup *setup, mpi_threads threads, mpi_job *job, problem *why);

/* False, with the first failure and its rank, unless every rank has done as told. */
bool all_done(const rank_task *task, const reply *replies, int ranks, problem *why);

/* Of the first `ranks` ranks. */
int launcher_hosts(const launcher *self, int ranks);
int launcher_most_on_a_host(const launcher *self, int ranks);

#endif
