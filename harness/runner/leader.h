/* The leader is the thread that calls the functions of runner.h and gives tasks to the ranks. This
 * header has the leader's state, and the functions that its source files share. */
#ifndef HARNESS_RUNNER_LEADER_H
#define HARNESS_RUNNER_LEADER_H

#include "runner/launcher.h"
#include "runner/runner.h"

/* Cases whose keys are equal can use the same communicator. */
typedef struct comm_key {
    qc_comm_options options;
    int memory;
    bool uses_profile;
    char place[PLACE_BYTES];
} comm_key;

/* The ranks of one kind of launch, such as threads, and what they keep from earlier cases. */
typedef struct launch_state {
    launcher *ranks; /* NULL for LAUNCH_MPI if no case uses MPI */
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
    reply *replies; /* the replies to the last task, by rank */
    size_t available_bytes;
    double quota_cpus;
    bool has_hung[IMPL_COUNT];
    json_object *skips;

    void *histories; /* a tsearch() tree of what is known about each measured case */
    text_list said;  /* say_once() has printed these lines. */
};

static inline bool case_forks(const bench_case *c) {
    return c->launch == LAUNCH_PROCESSES || impls[c->impl].is_contained;
}

/* Has the ranks allocate the buffers of the task's case, join a communicator and write the inputs.
 * Sets `task->comm_serial` and `task->profile`. */
bool prepare_case(runner *r, rank_task *task, problem *why);

/* Gives a task to the ranks of its case, and leaves their replies in the runner. */
bool give_task(runner *r, rank_task *task, task_kind kind, problem *why);

/* Opens the --data files, and sets axes such as the shape and the ranks to match them. */
bool open_data_files(runner *r, problem *why);
bool data_files_fit(const rank_files *files, const bench_case *c, problem *why);

/* Reads the parameters that the users' kernels declare, and checks --param against them. A user's
 * kernel is a shared object that --impl names. */
bool open_kernel_files(runner *r, problem *why);

/* Like give_task(), for a short task in the child process of a kernel that may hang. Fails if no
 * reply comes within a few seconds. */
bool give_brief_task(runner *r, const rank_task *task, task_kind kind, problem *why);

void say_once(runner *r, const char *line);

/* These functions fill in a repetition's `sample` from the replies to TASK_TIME and
 * TASK_COUNTERS. */
void note_slowest_rank(const runner *r, const bench_case *c, sample *result);
void note_traffic(const runner *r, const rank_task *task, sample *result);
void note_counters(runner *r, const rank_task *task, sample *result);

/* These functions read the replies to TASK_INSPECT. Call note_placement() before note_rates(),
 * which reads the tuning and the byte count from `result`. gather_checks() combines the ranks'
 * checks of their outputs. */
void note_placement(runner *r, const bench_case *c, sample *result);
void note_rates(const runner *r, const bench_case *c, sample *result);
output_check gather_checks(const runner *r, int ranks);

void note_checks(const output_check *verified, sample *result);

#endif
