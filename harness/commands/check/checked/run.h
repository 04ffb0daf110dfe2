/* The state of one check, shared by its hooks, its model of the callers and its verdict. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_RUN_H
#define HARNESS_COMMANDS_CHECK_CHECKED_RUN_H

#include "commands/check/checked/check.h"
#include "commands/check/checked/data.h"
#include "commands/check/checked/ranks.h"
#include "commands/check/checked/schedule.h"
#include "commands/check/shadow/shadow.h"

/* A thread as shadow memory sees it. A rank's caller and its worker 0 share a scheduled thread, but
 * are two actors: what a call leaves unfenced would reach no thread that the caller passed it to.
 */
typedef struct qc_actor {
    int thread;
    qc_party party;                    /* what it did last */
    const _Atomic uint32_t *waits_for; /* a flag, or NULL */
    qc_task_fn *task;                  /* of a worker that has been forked and has not finished */
    void *argument;
} qc_actor;

/* A worker of one rank stops at some access, until every rank that waits for it has given up. */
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
    bool at_foreign_read; /* only reads of other ranks' tensors and slots are counted */
    size_t countdown;
} qc_stall;

typedef struct qc_run {
    const qc_series *series;
    qc_verdict *verdict;
    qc_fault fault; /* only qc_hook_fault() looks at it */
    uint64_t random;

    qc_ranks ranks;
    qc_data *data;
    qc_schedule *schedule;
    qc_shadow *shadow;
    qc_findings findings;

    qc_actor *actors;                    /* per rank: the caller, then the workers */
    qc_actor **acting;                   /* per scheduled thread */
    qc_tensors tensors[QC_MAX_RANKS][2]; /* by the parity of the call */
    uint32_t tensors_call[2];

    uint32_t first_call, last_call; /* that the callers are now to make */
    qc_stall stall;

    bool abandoned; /* every wait now fails, so that the threads unwind */
    qc_status failure;
    char message[QC_MESSAGE_BYTES];
} qc_run;

/* The hooks have no argument for it. */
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

/* The buffer that these bytes belong to in this call. */
qc_buffer qc_run_buffer(qc_run *run, uint32_t call, qc_bytes bytes);

/* Tells shadow memory of an access by the actor at work, whose place in the series it fills in. */
bool qc_run_access(qc_run *run, qc_bytes bytes, qc_access access);

/* ---- caller.c ---- */

/* A rank's program. The argument is its caller. */
qc_thread_fn qc_run_caller;
qc_parallel_fn qc_run_workers;

/* ---- verdict.c ---- */

/* These are given the actor at fault. */
void qc_note_out_of_bounds(qc_run *run, const qc_actor *actor, const qc_buffer *buffer,
                           qc_bytes bytes);
void qc_note_packet_misuse(qc_run *run, const qc_actor *actor, const char *reason);
void qc_note_deadlock(qc_run *run, const qc_actor *waiter);
void qc_note_failed_call(qc_run *run, const qc_actor *caller);
void qc_note_wrong_result(qc_run *run, const qc_actor *caller, qc_bytes bytes);

/* Moves shadow memory's findings into the verdict. */
void qc_explain_hazards(qc_run *run);

#endif
