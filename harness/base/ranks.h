/* Starts ranks on this host, as threads or as processes, for every command. */
#ifndef HARNESS_BASE_RANKS_H
#define HARNESS_BASE_RANKS_H

#include <pthread.h>
#include <qcoll/qcoll.h>
#include <sys/types.h>

#include "base/base.h"

/* A running rank. The caller sets the first four fields before rank_start(), and must keep the
 * struct at the same address until rank_end(). */
typedef struct started_rank {
    void (*run)(void *context, int index);
    void *context;
    int index;
    bool is_process; /* true for a child process, which dies with the program; false for a thread */
    pid_t pid;       /* 0 once the process has been waited for */
    pthread_t thread;
} started_rank;

/* Starts a rank that ignores Ctrl-C and hang-ups, so that the caller can end it cleanly. */
bool rank_start(started_rank *rank, problem *why);

/* Ends a rank. A thread is joined, and the result is 0. A process is killed if it is still running,
 * and the result is its status from waitpid(). */
int rank_end(started_rank *rank);

typedef struct comm_name {
    char text[48];
} comm_name;

comm_name unused_comm_name(void);

/* The function that ranks_run() calls on each rank's thread. `options` already has the
 * communicator's name and the rank's number. Its `interrupt` callback returns true once any rank
 * has failed, and is valid only until ranks_run() returns. If the function fails, qc_last_error()
 * must hold the reason. */
typedef qc_status rank_body(void *context, qc_comm_options *options);

/* Runs `body` on options->ranks threads, and waits for them. If several ranks fail, returns the
 * first failure, which is the cause of the others. */
qc_status ranks_run(const qc_comm_options *options, rank_body *body, void *context, problem *why);

#endif
