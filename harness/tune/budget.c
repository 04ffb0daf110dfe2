/* Shares a budget out among a plan's tasks. */
#include "tune/plan.h"

/* The extra time for a table of groups, and for choosing a format, where a search takes 1. */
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

static void advise(const tune_plan *plan, tune_task *task, test_bench *bench, time_limit limit) {
    const bench_case unquantized = unquantized_case(&task->target.c);
    candidate both[2] = {{.c = case_with_tuning(&unquantized, tuning_found(plan, &unquantized))},
                         {.c = case_with_tuning(&task->target.c, task->result.tuning)}};
    run_confirmation(bench, both, task->survey->chosen ? 2 : 1, limit);
    task->advice = (format_advice){
        .given = !bench->stopped,
        .quantize = is_confirmed_faster(&both[1], &both[0]),
        .quantized_seconds = candidate_seconds(&both[1]),
        .unquantized_seconds = candidate_seconds(&both[0]),
        .unquantized_snr_db = candidate_snr_db(&both[0]),
        .confirmed = task->survey->chosen ? both[1].count >= LEAST_CONFIRMING_ROUNDS
                                          : !task->survey->untried,
    };
}

static void choose_and_tune(const tune_plan *plan, tune_task *task, test_bench *bench,
                            time_limit limit) {
    task->survey = allocate(1, sizeof *task->survey);
    survey_formats(bench, &task->target.c, task->formats, plan->min_snr_db,
                   part_of(bench, limit, 0.5), task->survey);
    if (task->survey->chosen) {
        task->target.c.format = task->survey->chosen->format;
        task->result = tune_case(bench, &task->target, (qc_tuning){0}, part_of(bench, limit, 0.8));
    }
    advise(plan, task, bench, part_of(bench, limit, task->survey->chosen ? 1 : 0.1));
}

static void run_task(const tune_plan *plan, tune_task *task, test_bench *bench, time_limit limit) {
    if (task->formats) {
        choose_and_tune(plan, task, bench, limit);
        return;
    }
    const bool follows = task > plan->tasks && !compare_jobs(&task[-1].target.c, &task->target.c);
    task->result =
        tune_case(bench, &task->target, follows ? task[-1].result.tuning : (qc_tuning){0},
                  part_of(bench, limit, task->weight / whole_weight(plan, task)));
    if (!has_group_table(plan, task) || bench->stopped) return;
    task->survey = allocate(1, sizeof *task->survey);
    survey_groups(bench, &task->target.c, task->result.tuning, limit, task->survey);
}

void tune_plan_run(tune_plan *plan, test_bench *bench, double budget_seconds) {
    const time_limit budget = limit_of(bench, budget_seconds);
    for (size_t i = 0; i < plan->count && !(i && time_is_up(bench, budget)); i++) {
        double weight_left = 0;
        for (size_t later = i; later < plan->count; later++)
            weight_left += whole_weight(plan, &plan->tasks[later]);
        const double seconds_left = budget.end_seconds - bench_now(bench);
        const double share = whole_weight(plan, &plan->tasks[i]) / weight_left;
        run_task(plan, &plan->tasks[i], bench, limit_of(bench, seconds_left * share));
    }
}
