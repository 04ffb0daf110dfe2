/* Shares a budget out among a plan's tasks. */
#include <math.h>
#include <stdlib.h>

#include "tune/plan.h"

/* The extra time for a table of groups, and for choosing a format, beside a search of 1. */
#define GROUPS_WEIGHT 0.3
#define FORMATS_WEIGHT 1.5

static bool has_group_table(const tune_plan *plan, const tune_task *task) {
    const bool ends_job =
        task + 1 == plan->tasks + plan->count || compare_jobs(&task->target.c, &task[1].target.c);
    return ends_job && task->target.c.format.codes && !task->formats;
}

static double whole_weight(const tune_plan *plan, const tune_task *task) {
    return task->weight *
           (1 + (task->formats ? FORMATS_WEIGHT : has_group_table(plan, task) * GROUPS_WEIGHT));
}

static qc_tuning tuning_found(const tune_plan *plan, const bench_case *c) {
    for (const tune_task *task = plan->tasks; task < plan->tasks + plan->count; task++)
        if (!compare_entries(&task->target.c, c)) return task->result.tuning;
    return (qc_tuning){0};
}

static void advise(const tune_plan *plan, tune_task *task, test_bench *bench, time_slot slot) {
    const bench_case twin = unquantized_twin(&task->target.c);
    entrant duel[2] = {{.c = case_with_tuning(&twin, tuning_found(plan, &twin))},
                       {.c = case_with_tuning(&task->target.c, task->result.tuning)}};
    run_confirmation(bench, duel, task->survey->chosen ? 2 : 1, slot);
    task->advice = (format_advice){
        .given = !bench->stopped,
        .quantize = gain_is_real(entrant_gain(&duel[1], &duel[0])),
        .quantized_seconds = entrant_seconds(&duel[1]),
        .unquantized_seconds = entrant_seconds(&duel[0]),
        .unquantized_snr_db = duel[0].first.has_accuracy ? duel[0].first.error.snr_db : NAN,
        .confirmed = task->survey->chosen ? duel[1].count >= LEAST_CONFIRMING_ROUNDS
                                          : !task->survey->untried,
    };
}

static void choose_and_tune(const tune_plan *plan, tune_task *task, test_bench *bench,
                            time_slot slot) {
    task->survey = allocate(1, sizeof *task->survey);
    survey_formats(bench, &task->target.c, task->formats, plan->min_snr_db,
                   part_of(bench, slot, 0.5), task->survey);
    if (task->survey->chosen) {
        task->target.c.format = task->survey->chosen->format;
        task->result = tune_case(bench, &task->target, (qc_tuning){0}, part_of(bench, slot, 0.8));
    }
    advise(plan, task, bench, part_of(bench, slot, task->survey->chosen ? 1 : 0.1));
}

static void run_task(const tune_plan *plan, tune_task *task, test_bench *bench, time_slot slot) {
    if (task->formats) {
        choose_and_tune(plan, task, bench, slot);
        return;
    }
    const bool follows = task > plan->tasks && !compare_jobs(&task[-1].target.c, &task->target.c);
    task->result =
        tune_case(bench, &task->target, follows ? task[-1].result.tuning : (qc_tuning){0},
                  part_of(bench, slot, task->weight / whole_weight(plan, task)));
    if (!has_group_table(plan, task) || bench->stopped) return;
    task->survey = allocate(1, sizeof *task->survey);
    survey_groups(bench, &task->target.c, task->result.tuning, slot, task->survey);
}

void tune_plan_run(tune_plan *plan, test_bench *bench, double budget_seconds) {
    const time_slot budget = slot_of(bench, budget_seconds);
    for (size_t i = 0; i < plan->count && !(i && slot_is_over(bench, budget)); i++) {
        double weight_left = 0;
        for (size_t later = i; later < plan->count; later++)
            weight_left += whole_weight(plan, &plan->tasks[later]);
        const double seconds_left = budget.end_seconds - bench->now_seconds(bench->context);
        const double share = whole_weight(plan, &plan->tasks[i]) / weight_left;
        run_task(plan, &plan->tasks[i], bench, slot_of(bench, seconds_left * share));
    }
}
