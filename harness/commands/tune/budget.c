/* Shares a budget out among a plan's tasks. */
#include "commands/tune/plan.h"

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
    FOR_EACH (task, plan->tasks, plan->count)
        if (!compare_entries(&task->target.c, c)) return task->result.tuning;
    return (qc_tuning){0};
}

/* A format that did not lead the race was not timed beside the unquantized call, so it cannot be
 * advised. If it has too few samples, or they are shorter than that call's, it is not ruled out. */
static row_pair rival_against_floats(const surveyed_format *rival, const surveyed_format *floats) {
    row_pair pair = untimed_pair();
    pair.ratio = rival->seconds / floats->seconds;
    if (rival->samples >= LEAST_CONFIRMING_ROUNDS) pair.ratio_low = pair.ratio;
    return pair;
}

static format_answer answer_of(const tune_plan *plan, const tune_task *task) {
    const format_survey *survey = task->survey;
    const tune_advice *advice = &task->advice;
    AUTO_FREE way *ways = allocate(survey->count + 1, sizeof *ways);
    size_t count = 0;
    FOR_EACH (row, survey->rows, survey->count)
        ways[count++] = (way){
            .loss = row->loss,
            .against_floats = advice->shared_cpus     ? untimed_pair()
                              : row == survey->chosen ? advice->against_floats
                                                      : rival_against_floats(row, &advice->floats),
        };
    /* One more stands for the formats that may be within the bound, and were never timed. */
    if (survey->untried || (task->formats->count && !survey->count))
        ways[count++] = (way){.loss.snr_db = NAN, .against_floats = untimed_pair()};
    return advise_format(ways, count, &plan->bound).answer;
}

static void advise(const tune_plan *plan, tune_task *task, test_bench *bench, time_limit limit) {
    surveyed_format *chosen = task->survey->chosen;
    const bench_case unquantized = unquantized_case(&task->target.c);
    candidate both[2] = {{.c = case_with_tuning(&unquantized, tuning_found(plan, &unquantized))},
                         {.c = case_with_tuning(&task->target.c, task->result.tuning)}};
    run_confirmation(bench, both, chosen ? 2 : 1, limit);
    if (bench->stopped) return;
    if (chosen && both[1].count) chosen->seconds = surveyed(&both[1], NULL).seconds;
    task->advice = (tune_advice){
        .given = true,
        .floats = surveyed(&both[0], plan->bound.model),
        .against_floats = candidate_against(&both[1], &both[0], log1p(COMPARISON_THRESHOLD)),
        .shared_cpus = both[0].first.shared_cpus,
    };
    task->advice.answer = answer_of(plan, task);
}

static void choose_and_tune(const tune_plan *plan, tune_task *task, test_bench *bench,
                            time_limit limit) {
    task->survey = allocate(1, sizeof *task->survey);
    survey_formats(bench, &task->target.c, task->formats, &plan->bound, part_of(bench, limit, 0.5),
                   task->survey);
    if (task->survey->chosen) {
        task->target.c.format = task->survey->chosen->loss.format;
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
