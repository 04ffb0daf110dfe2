/* Ranks for tests, as threads or as processes. cmocka's asserts work only on the main thread, so a
 * rank leaves its findings in an outcome. */
#ifndef QC_TESTS_RANKS_H
#define QC_TESTS_RANKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

#include "collective/comm.h"
#include "platform/error.h"

typedef struct outcome {
    qc_status status;
    char message[QC_MESSAGE_BYTES];
    long value;
} outcome;

typedef struct test_ranks test_ranks;

/* Returns the status to record. */
typedef qc_status rank_fn(test_ranks *t, qc_comm *comm, int rank);

struct test_ranks {
    int ranks;
    char name[64];
    qc_comm_options options[QC_MAX_RANKS];
    rank_fn *body; /* runs between joining and leaving; may be NULL */
    const void *argument;
    pid_t processes[QC_MAX_RANKS];
    outcome outcomes[QC_MAX_RANKS];
};

/* In memory that forked ranks share. Each rank starts with the options of `common`. */
test_ranks *ranks_make(int ranks, qc_comm_options common, rank_fn *body, const void *argument);
void ranks_free(test_ranks *t);

void ranks_run_threads(test_ranks *t);

void ranks_fork(test_ranks *t, int rank);
void ranks_reap(test_ranks *t, int rank);
void ranks_run_processes(test_ranks *t);

/* A communicator of one rank, without a profile. */
qc_comm *join_alone(qc_comm_options options);

void run_on_workers(qc_comm *comm, qc_task_fn *task, void *argument);

/* Asserts that a rank ended with this status and with these words in its message. */
void assert_outcome(const test_ranks *t, int rank, qc_status status, const char *words);
void assert_all(const test_ranks *t, qc_status status, const char *words);

/* Fills in the XXXXXX of `path`, and writes a profile there with this chunk for the call below. */
void write_profile(char *path, int ranks, int chunk);

/* Makes an all-reduce, and returns the chunk that it had; 0 if it failed. */
size_t chunk_of_profiled_call(qc_comm *comm);

/* A count from the environment, for longer runs than the default. */
long count_from_environment(const char *name, long otherwise);

#endif
