/* Simulates the program that uses the library: it writes inputs, makes calls, supplies the workers'
 * threads, and reads outputs. */
#include <stdio.h>
#include <string.h>

#include "commands/check/checked/run.h"
#include "platform/random.h"
#include "transport/access.h"

/* Adds a happens-before edge from `first` to `second`, as starting or joining a thread does. The
 * edge does not order streaming stores that have not been fenced. */
static void order_before(qc_run *run, const qc_actor *first, const qc_actor *second) {
    qc_shadow_release(run->shadow, first->thread, (uintptr_t)first);
    qc_shadow_acquire(run->shadow, second->thread, (uintptr_t)first);
}

static void act_as(qc_run *run, qc_actor *actor) {
    run->acting[qc_schedule_current(run->schedule)] = actor;
}

static void enter_call(qc_run *run, const qc_actor *parent, qc_actor *worker) {
    worker->party.call = parent->party.call;
    worker->party.chunk = QC_NO_CHUNK;
    order_before(run, parent, worker);
}

/* ---- Workers ---- */

static void run_task(void *argument) {
    qc_run *run = qc_current_run;
    qc_actor *worker = argument;
    act_as(run, worker);
    worker->task(worker->argument, worker->party.worker);
    worker->task = NULL;
    qc_schedule_wake(run->schedule, (uintptr_t)worker);
}

void qc_run_workers(void *context, int workers, qc_task_fn *task, void *argument) {
    (void)context;
    qc_run *run = qc_current_run;
    qc_actor *first_worker = qc_acting(run);
    /* Sometimes run all tasks on one thread, as a caller's pool with few threads would. */
    const bool one_thread = qc_random_below(&run->random, 8) == 0;
    const int first_thread = qc_schedule_current(run->schedule);
    for (int i = 0; i < workers; i++) {
        first_worker[i].task = task;
        first_worker[i].argument = argument;
        if (i == 0) continue;
        enter_call(run, first_worker, &first_worker[i]);
        if (!one_thread)
            qc_schedule_start(run->schedule, first_thread + i, run_task, &first_worker[i]);
    }
    for (int i = 0; i < (one_thread ? workers : 1); i++)
        run_task(&first_worker[i]);

    act_as(run, first_worker);
    for (int i = 1; i < workers; i++) {
        while (first_worker[i].task)
            qc_schedule_sleep(run->schedule, (uintptr_t)&first_worker[i]);
        order_before(run, &first_worker[i], first_worker);
    }
}

/* ---- Callers ---- */

static qc_status make_call(qc_run *run, qc_actor *caller, const qc_tensors *tensors) {
    const qc_step *step = qc_step_of(run, caller->party.call);
    const operands o = qc_step_operands(step, run->ranks.count);
    rank_counts counts;
    qc_call call = call_of_rank(&o, step->call, caller->party.rank, &counts);
    call.input = qc_ranks_address(&run->ranks, tensors->input);
    call.scales = qc_ranks_address(&run->ranks, tensors->scales);
    call.output = qc_ranks_address(&run->ranks, tensors->output);

    qc_actor *worker = qc_actor_of(run, caller->party.rank, 0);
    enter_call(run, caller, worker);
    act_as(run, worker);
    const qc_status status = qc_collective(run->ranks.comms[caller->party.rank], step->op, &call);
    act_as(run, caller);
    order_before(run, worker, caller);
    return status;
}

/* Overwrites the tensors after a failed call, as a real caller may. A delayed peer could still be
 * reading them, and the library must then fail that peer's call. This race is expected, so the
 * write is hidden from the race detector, and only the peer's status and output are checked. */
static void rewrite_after_error(qc_run *run, const qc_tensors *tensors) {
    const qc_bytes all[] = {tensors->input, tensors->scales, tensors->output};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        memset(qc_ranks_address(&run->ranks, all[i]), 0x5A, all[i].count);
    run->verdict->ranks_given_up++;
}

/* Returns whether a rank may make a call. Once a bug is found, it may make only the calls that
 * another rank has already started. */
static bool may_start(qc_run *run, uint32_t call) {
    qc_verdict *verdict = run->verdict;
    if (run->abandoned) return false;
    if (call <= verdict->calls_made) return true;
    if (call > run->last_call || qc_verdict_count(verdict) || qc_findings_count(&run->findings))
        return false;
    verdict->calls_made = call;
    qc_schedule_shuffle(run->schedule);
    return true;
}

static void handle_failure(qc_run *run, const qc_actor *caller, qc_status status) {
    if (run->abandoned) return;
    run->abandoned = true;
    if (status >= QC_ERROR_TIMEOUT) {
        qc_note_failed_call(run, caller);
        return;
    }
    run->failure = status;
    snprintf(run->message, sizeof run->message, "%s", qc_last_error());
}

void qc_run_caller(void *argument) {
    qc_run *run = qc_current_run;
    qc_actor *caller = argument;
    qc_party *party = &caller->party;
    act_as(run, caller);
    for (uint32_t call = run->first_call; may_start(run, call); call++) {
        const qc_step *step = qc_step_of(run, call);
        const qc_tensors tensors = qc_ranks_tensors(&run->ranks, step, party->rank);
        party->call = call;
        qc_write_input(run, party, &tensors);

        party->site = QC_HERE;
        const qc_status status = make_call(run, caller, &tensors);
        if (status == QC_ERROR_TIMEOUT && run->stall.phase >= QC_TIMED_OUT) {
            rewrite_after_error(run, &tensors);
            return;
        }
        if (status) handle_failure(run, caller, status);
        qc_schedule_yield(run->schedule);
        if (run->abandoned) return;

        qc_read_output(run, caller, tensors.output);
    }
}
