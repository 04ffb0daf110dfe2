/* The state of one run of the checker, which the files of this folder share. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_RUN_H
#define HARNESS_COMMANDS_CHECK_CHECKED_RUN_H

#include "commands/check/checked/check.h"
#include "commands/check/checked/ranks.h"
#include "commands/check/checked/schedule.h"
#include "commands/check/shadow/shadow.h"
#include "data/inputs.h"

/* An actor is a thread as the race detector sees it. A rank's caller (the program that calls the
 * library) and its worker 0 run on one thread, but are two actors. That way, a call that returns
 * without fencing its streaming stores shows up as a race with the caller. */
typedef struct qc_actor {
    int thread;
    qc_party party;                    /* the actor's rank and worker, and its last action */
    const _Atomic uint32_t *waits_for; /* the flag that it is waiting for, or NULL */
    qc_task_fn *task;                  /* a worker's task, while it has one to finish */
    void *argument;
} qc_actor;

/* The phases of a stall: a test of timeouts, which pauses one worker until every rank that waits
 * for it has timed out. */
typedef enum qc_stall_phase {
    QC_NO_STALL,
    QC_STALL_AHEAD,
    QC_STALLED,
    QC_TIMED_OUT, /* from here on, a wait for a flag that is not set fails */
    QC_RESUMED,
} qc_stall_phase;

typedef struct qc_stall {
    qc_stall_phase phase;
    int rank;
    /* If true, `countdown` counts only accesses to other ranks' tensors and slots. The worker is
     * paused when `countdown` runs out. */
    bool at_foreign_read;
    size_t countdown;
} qc_stall;

typedef struct qc_run {
    const qc_series *series;
    qc_verdict *verdict;
    qc_fault fault; /* the bug that --inject plants in the collectives */
    uint64_t random;

    qc_ranks ranks;
    inputs values;
    qc_schedule *schedule;
    qc_shadow *shadow;
    qc_findings findings;

    qc_actor *actors;  /* for each rank, its caller and then its workers */
    qc_actor **acting; /* for each scheduled thread, the actor that it is running */

    /* The tensors and the expected results of two calls are cached, at index call % 2. Two suffice,
     * since a rank is at most one call ahead of another unless the protocol is broken. */
    qc_tensors tensors[QC_MAX_RANKS][2];
    uint8_t *results;
    uint32_t tensors_call[2], results_call[2];

    uint32_t first_call, last_call; /* the range of calls that the callers are making now */
    qc_stall stall;

    bool abandoned; /* the run was given up: every wait now fails, so that the threads return */
    qc_status failure;
    char message[QC_MESSAGE_BYTES];
} qc_run;

/* The run in progress. It is global because the hooks take no argument for it. */
extern _Thread_local qc_run *qc_current_run;

static inline qc_actor *qc_actor_of(const qc_run *run, int rank, int worker) {
    return &run->actors[rank * (run->series->workers + 1) + worker + 1];
}

static inline qc_actor *qc_acting(const qc_run *run) {
    return run->acting[qc_schedule_current(run->schedule)];
}

static inline const qc_step *qc_step_of(const qc_run *run, uint32_t call) {
    return &run->verdict->steps[call - 1];
}

/* ---- hooks.c ---- */

/* Returns the buffer that the bytes belong to during a given call. */
qc_buffer qc_run_buffer(qc_run *run, uint32_t call, qc_bytes bytes);

/* Reports an access by the current actor to the race detector, after filling in its thread, call
 * and chunk. Returns false if the caller must skip the access: it is out of bounds, or the run has
 * been abandoned. */
bool qc_run_access(qc_run *run, qc_bytes bytes, qc_access access);

/* ---- caller.c ---- */

/* qc_run_caller() makes all of one rank's calls; its argument is the qc_actor of that rank's
 * caller. qc_run_workers() runs a call's workers on the scheduler's simulated threads. */
qc_thread_fn qc_run_caller;
qc_parallel_fn qc_run_workers;

/* ---- data.c ---- */

inputs qc_draw_values(uint64_t seed);
void qc_write_input(qc_run *run, const qc_party *party, const qc_tensors *tensors);
void qc_read_output(qc_run *run, const qc_actor *caller, qc_bytes output);

/* ---- verdict.c ---- */

/* Each of these functions records one kind of finding, against the given actor. */
void qc_note_out_of_bounds(qc_run *run, const qc_actor *actor, const qc_buffer *buffer,
                           qc_bytes bytes);
void qc_note_packet_misuse(qc_run *run, const qc_actor *actor, const char *reason);
void qc_note_deadlock(qc_run *run, const qc_actor *waiter);
void qc_note_failed_call(qc_run *run, const qc_actor *caller);
void qc_note_wrong_result(qc_run *run, const qc_actor *caller, qc_bytes bytes);

/* Adds the race detector's findings (run->findings) to the verdict, each with an explanation. */
void qc_explain_hazards(qc_run *run);

#endif
