/* Starts ranks on this host, as threads or as processes, for every command. */
#ifndef HARNESS_BASE_RANKS_H
#define HARNESS_BASE_RANKS_H

#include <pthread.h>
#include <qcoll/qcoll.h>
#include <sys/types.h>

#include "base/base.h"

/* A running rank. The caller sets the first four fields, and must not move it until rank_end(). */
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

/* Waits for a thread, or kills a process and gives its wait status. A process that has already
 * ended keeps its own status. */
int rank_end(started_rank *rank);

typedef struct comm_name {
    char text[48];
} comm_name;

comm_name unused_comm_name(void);

/* The work of one rank under ranks_run(). `options` has the communicator's name and this rank
 * filled in. Its `interrupt` callback fires once another rank has failed, and is invalid after
 * ranks_run() returns. A body that fails leaves its reason in qc_last_error(). */
typedef qc_status rank_body(void *context, qc_comm_options *options);

/* Runs `body` on options->ranks threads, and waits for them. Returns the first failure, since later
 * ones follow from it. */
qc_status ranks_run(const qc_comm_options *options, rank_body *body, void *context, problem *why);

#endif
