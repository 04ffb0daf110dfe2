/* The one way in which the program starts ranks on this host. */
#ifndef HARNESS_BASE_RANKS_H
#define HARNESS_BASE_RANKS_H

#include <pthread.h>
#include <qcoll/qcoll.h>
#include <sys/types.h>

#include "base/base.h"

/* Set the first four fields, and keep it in place until rank_end(). */
typedef struct started_rank {
    void (*run)(void *context, int index);
    void *context;
    int index;
    bool is_process; /* a child that dies with the program; else a thread */
    pid_t pid;       /* 0 once it has been waited for */
    pthread_t thread;
} started_rank;

/* Ctrl-C and the like reach only the caller, which ends its ranks in good order. */
bool rank_start(started_rank *rank, problem *why);

/* Waits for a thread, or kills a process and gives its wait status. A process that has already
 * ended keeps its own status. */
int rank_end(started_rank *rank);

typedef struct comm_name {
    char text[48];
} comm_name;

comm_name unused_comm_name(void);

/* `options` has a name and the rank, and an `interrupt` that fires once another rank has failed.
 * That must not be called after ranks_run(). On failure qc_last_error() says why. */
typedef qc_status rank_body(void *context, qc_comm_options *options);

/* Runs options->ranks threads to their end. Gives the first failure, which caused any others. */
qc_status ranks_run(const qc_comm_options *options, rank_body *body, void *context, problem *why);

#endif
