/* Supports `qcoll tune --workload`, which tunes the calls recorded from an application. Gives the
 * costliest calls more of the time budget, and works out how much time tuning saves. */
#include "commands/tune/plan.h"

/* Returns the task that tunes a recorded call, or NULL. The `place` axis is ignored, since --place
 * may have overridden it. */
static tune_task *task_of(const tune_plan *plan, const recorded_call *call) {
    bench_case c = call->c;
    const tune_kind *kind = tune_plan_take(plan, &c);
    FOR_EACH (task, plan->tasks, plan->count) {
        case_copy_axis(&c, &task->target.c, AXIS_PLACE);
        if (task_tunes(task, kind, &c)) return task;
    }
    return NULL;
}

/* Adds to each task's weight, which sets its share of the time budget, in proportion to the time
 * that the application spent in the task's calls. The added weights sum to no more than the
 * original ones. So the recording decides at most half of the budget, and rarely used sizes still
 * get tuned. */
void tune_plan_weigh(tune_plan *plan) {
    const workload *job = plan->workload;
    const double seconds = working_seconds(job->all);
    double weights = 0;
    for (size_t i = 0; i < plan->count; i++)
        weights += plan->tasks[i].weight;
    FOR_EACH (call, job->calls, job->count) {
        tune_task *task = call->stand_in && seconds > 0 ? task_of(plan, call->stand_in) : NULL;
        if (task) task->weight += weights * working_seconds(call->totals) / seconds;
    }
}

/* Returns the speed-up over the recorded call's own tuning, or over `auto` if it set none. Returns
 * 1 if timing the winner again did not confirm a gain. */
static double confirmed_gain(const tune_result *result, const bench_case *c) {
    const bench_case untuned = untuned_case(c);
    if (case_compare(c, &untuned))
        return result->outcome == TUNE_FASTER ? result->over_default.ratio : 1;
    const tune_gain over_auto = result->over_rivals[0];
    return over_auto.verdict == SLOWER && result->outcome != TUNE_UNCONFIRMED ? over_auto.ratio : 1;
}

void tune_plan_find_savings(const tune_plan *plan) {
    workload *job = plan->workload;
    FOR_EACH (call, job->calls, job->count) {
        const tune_task *task = call->stand_in == call ? task_of(plan, call) : NULL;
        if (!task || !has_choice(&task->result)) continue;
        call->replayed_seconds = task->result.seconds * confirmed_gain(&task->result, &call->c);
        call->saved_seconds = call->replayed_seconds - task->result.seconds;
    }
}
