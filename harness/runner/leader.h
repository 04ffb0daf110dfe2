/* The runner's state, shared by the files that implement runner.h. */
#ifndef HARNESS_RUNNER_LEADER_H
#define HARNESS_RUNNER_LEADER_H

#include "runner/launcher.h"
#include "runner/runner.h"

/* Cases that are equal in all of this can use the same communicator. */
typedef struct comm_key {
    qc_comm_options options;
    int memory;
    uint64_t profile_serial;
    char place[PLACE_BYTES];
} comm_key;

/* A launch's ranks, and what they have kept from earlier cases. */
typedef struct launch_state {
    launcher *ranks; /* NULL for MPI if no case asks for it */
    comm_key comm;
    uint64_t comm_serial;
    size_t held_bytes[QC_MAX_RANKS];
} launch_state;

struct runner {
    request *asked;
    runner_settings settings;
    machine *host;
    rank_files *files;
    run_setup setup;
    mpi_job job;
    launch_state launches[LAUNCH_COUNT];
    reply *replies; /* of the last task, by rank */
    size_t available_bytes;
    double quota_cpus;
    bool has_hung[IMPL_COUNT];
    skip_list skips;

    char *profile;
    uint64_t profile_serial;
    void *histories; /* a search tree of what is known about the cases measured so far */
    void *said;      /* a search tree of lines */
};

static inline bool case_forks(const bench_case *c) {
    return c->launch == LAUNCH_PROCESSES || impls[c->impl].is_contained;
}

/* Has a case's ranks load it and join, within the memory bound. Completes `task` for the tasks
 * that follow. */
bool prepare_case(runner *r, rank_task *task, problem *why);

/* Gives a task to the ranks of its case, and leaves their replies in the runner. */
bool give_task(runner *r, rank_task *task, task_kind kind, problem *why);

/* Opens the --data files, and sets the axes that they decide. */
bool open_data_files(runner *r, problem *why);
bool data_files_fit(const rank_files *files, const bench_case *c, problem *why);

/* Learns the parameters of the users' kernels, and holds --param to them. */
bool open_kernel_files(runner *r, problem *why);

/* As give_task(), for TASK_ASK and TASK_TRY, in which a user's kernel is soon taken to hang. */
bool give_brief_task(runner *r, const rank_task *task, task_kind kind, problem *why);

void say_once(runner *r, const char *line);

/* These read the replies of TASK_TIME and of TASK_COUNTERS. */
void note_slowest_rank(const runner *r, const bench_case *c, sample *result);
void note_traffic(const runner *r, const rank_task *task, sample *result);
void note_counters(runner *r, const rank_task *task, sample *result);

/* These read the replies of TASK_INSPECT. */
void note_placement(runner *r, const bench_case *c, sample *result);
void note_rates(const runner *r, const bench_case *c, sample *result); /* after the placement */
output_check gather_checks(const runner *r, int ranks);

void note_checks(const output_check *verified, sample *result);

#endif
