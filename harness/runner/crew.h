/* The ranks of one launch, as the leader sees them. */
#ifndef HARNESS_RUNNER_CREW_H
#define HARNESS_RUNNER_CREW_H

#include "runner/rank.h"

typedef struct crew crew;
struct crew {
    int size;                  /* ranks that exist now */
    int host_of[QC_MAX_RANKS]; /* as the lowest rank on the same host */
    bool abandoned;            /* its threads were still at work after an interrupt */

    /* Gives an order to the first `ranks` ranks, starting them if need be, and waits for all their
     * reports. False if one fails or is lost. */
    bool (*exchange)(crew *self, int ranks, const order *task, report *reports, problem *why);
    void (*destroy)(crew *self);
};

/* Threads or child processes, which are started when first needed. */
crew *local_crew_create(const stage *on, case_launch launch);

/* Ends the ranks. The next exchange starts new ones. */
void local_crew_dismiss(crew *base);

typedef enum mpi_threads {
    MPI_HAS_ONE_THREAD,
    MPI_CALLED_BY_ONE_THREAD,
    MPI_CALLED_BY_WORKERS,
} mpi_threads;

typedef struct mpi_job {
    crew *ranks;
    int processes;       /* may exceed the QC_MAX_RANKS that a case can use */
    uint64_t neighbours; /* of rank 0, as for seat_find() */
    bool bound;          /* the launcher gave the processes of a machine different CPUs */
    bool workers_may_call;
} mpi_job;

/* Starts MPI. Only rank 0 returns; the others serve it and exit when its crew is destroyed. */
bool mpi_job_open(const stage *on, mpi_threads threads, mpi_job *job, problem *why);

/* False, with the first failure and its rank, unless every rank has done as told. */
bool all_done(const order *task, const report *reports, int ranks, problem *why);

/* Of the first `ranks` ranks. */
int crew_hosts(const crew *self, int ranks);
int crew_most_on_a_host(const crew *self, int ranks);

#endif
