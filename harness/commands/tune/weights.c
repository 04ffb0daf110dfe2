/* Tuning for a workload: where the budget goes, and what the job gains. */
#include "cases/axes.h"
#include "commands/tune/plan.h"

static tune_task *task_of(const tune_plan *plan, const recorded_call *call) {
    bench_case placed = profiled_case(&call->c);
    for (size_t n = 0; placed.sum == QC_SUM_EXACT && n < plan->count; n++) {
        tune_task *task = &plan->tasks[n];
        const bench_case *c = &task->target.c;
        case_copy_axis(&placed, c, AXIS_PLACE);
        if (!compare_entries(c, &placed)) return task;
    }
    return NULL;
}

/* Half of the budget is shared out as without a workload, so that every size gets an entry. */
void tune_plan_weigh(tune_plan *plan) {
    const workload *job = plan->workload;
    const double seconds = job->all.seconds - job->all.waiting_seconds;
    double weights = 0;
    for (size_t i = 0; i < plan->count; i++)
        weights += plan->tasks[i].weight;
    for (size_t n = 0; n < job->count; n++) {
        const recorded_call *call = &job->calls[n];
        tune_task *task = call->stand_in && seconds > 0 ? task_of(plan, call->stand_in) : NULL;
        if (task)
            task->weight +=
                weights * (call->totals.seconds - call->totals.waiting_seconds) / seconds;
    }
}

/* Over `auto`, or over what the call sets itself. */
static double confirmed_gain(const tune_result *result, const bench_case *c) {
    const bench_case untuned = case_with_tuning(c, (qc_tuning){0});
    if (case_compare(c, &untuned)) return result->outcome == TUNE_FASTER ? result->gain : 1;
    return result->verdicts[OVER_AUTO] == SLOWER && result->outcome != TUNE_UNCONFIRMED
               ? result->gains[OVER_AUTO]
               : 1;
}

void tune_plan_find_savings(const tune_plan *plan) {
    workload *job = plan->workload;
    for (size_t n = 0; n < job->count; n++) {
        recorded_call *call = &job->calls[n];
        const tune_task *task = call->stand_in == call ? task_of(plan, call) : NULL;
        if (!task || task->result.outcome == TUNE_NOT_REACHED) continue;
        call->replayed_seconds = task->result.seconds * confirmed_gain(&task->result, &call->c);
        call->saved_seconds = call->replayed_seconds - task->result.seconds;
    }
}
