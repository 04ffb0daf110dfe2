/* Divides the --budget of `qcoll tune` among the tasks, and runs them. A task tunes one case at one
 * size. */
#include "commands/tune/plan.h"

/* The extra time that a task gets to compare group sizes, or to choose a format, as a multiple of
 * its time for tuning. */
#define GROUPS_WEIGHT 0.3
#define FORMATS_WEIGHT 1.5

static bool has_group_table(const tune_plan *plan, const tune_task *task) {
    const bench_case *c = &task->target.c;
    const bool ends_job = task + 1 == plan->tasks + plan->count || !have_same_job(task, task + 1);
    return ends_job && case_is_collective(c) && c->format.codes && !task->formats;
}

static double whole_weight(const tune_plan *plan, const tune_task *task) {
    return task->weight *
           (1 + (task->formats ? FORMATS_WEIGHT : has_group_table(plan, task) * GROUPS_WEIGHT));
}

/* Returns the case with the tuning that has been found for it so far, or else with `auto`. */
static bench_case tuned_case(const tune_plan *plan, const bench_case *c) {
    const tune_task *task = tune_plan_find(plan, &collective_kind, c);
    return case_with_tuning(c, task ? tuning_of(&task->result.settings) : (qc_tuning){0});
}

/* Compares `row`, a format that was not chosen, with `floats`, the unquantized call. The two were
 * not timed in the same rounds, so their time ratio has no real confidence interval. The interval's
 * upper end, `ratio_high`, stays NaN, so the format is never reported as faster. With enough
 * samples, the lower end is set to the ratio itself, so that a slow format can be reported as
 * gaining nothing. */
static row_pair loser_against_floats(const surveyed_format *row, const surveyed_format *floats) {
    row_pair pair = untimed_pair();
    pair.ratio = row->seconds / floats->seconds;
    if (row->samples >= LEAST_CONFIRMING_ROUNDS) pair.ratio_low = pair.ratio;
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
                                                      : loser_against_floats(row, &advice->floats),
        };
    /* If some formats were never tried, add one entry without a time to stand for them all. The
     * advice then cannot claim that no format is faster. */
    if (survey->untried || (task->formats->count && !survey->count))
        ways[count++] = (way){.loss.snr_db = NAN, .against_floats = untimed_pair()};
    return advise_format(ways, count, &plan->bound).answer;
}

static void advise(const tune_plan *plan, tune_task *task, test_bench *bench, time_limit limit) {
    surveyed_format *chosen = task->survey->chosen;
    const bench_case unquantized = unquantized_case(&task->target.c);
    candidate both[2] = {
        {.c = tuned_case(plan, &unquantized)},
        {.c = case_with_tuning(&task->target.c, tuning_of(&task->result.settings))}};
    run_confirmation(bench, both, chosen ? 2 : 1, limit);
    if (bench->stopped) return;
    if (chosen && both[1].count) chosen->seconds = surveyed(&both[1], NULL).seconds;
    task->advice = (tune_advice){
        .given = true,
        .floats = surveyed(&both[0], plan->bound.model),
        .against_floats = candidate_against(&both[1], &both[0]),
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
        task->result = tune_case(bench, &task->target, NULL, part_of(bench, limit, 0.8));
    }
    advise(plan, task, bench, part_of(bench, limit, task->survey->chosen ? 1 : 0.1));
}

static void run_task(const tune_plan *plan, tune_task *task, test_bench *bench, time_limit limit) {
    if (task->formats) {
        choose_and_tune(plan, task, bench, limit);
        return;
    }
    const bool follows =
        task > plan->tasks && have_same_job(task - 1, task) && has_choice(&task[-1].result);
    task->result = tune_case(bench, &task->target, follows ? &task[-1].result.settings : NULL,
                             part_of(bench, limit, task->weight / whole_weight(plan, task)));
    if (!has_group_table(plan, task) || bench->stopped) return;
    task->survey = allocate(1, sizeof *task->survey);
    survey_groups(bench, &task->target.c, tuning_of(&task->result.settings), limit, task->survey);
}

/* Returns the next task to run, and its share of the time that is left. A task runs again if its
 * chosen settings have since failed at another size. */
static tune_task *next_task(tune_plan *plan, const test_bench *bench, double *share) {
    tune_task *next = NULL;
    double weight_left = 0;
    FOR_EACH (task, plan->tasks, plan->count) {
        if (has_choice(&task->result) && is_faulty(bench, &task->result.settings))
            task->result = (tune_result){0};
        if (task->result.outcome != TUNE_NOT_REACHED || task->survey) continue;
        weight_left += whole_weight(plan, task);
        if (!next) next = task;
    }
    if (next) *share = whole_weight(plan, next) / weight_left;
    return next;
}

/* The first task runs even if the budget is tiny, so that there is a result to show. */
void tune_plan_run(tune_plan *plan, test_bench *bench, double budget_seconds) {
    const time_limit budget = limit_of(bench, budget_seconds);
    double share = 0;
    for (tune_task *task = next_task(plan, bench, &share); task;) {
        run_task(plan, task, bench,
                 limit_of(bench, share * (budget.end_seconds - bench_now(bench))));
        task = next_task(plan, bench, &share);
        if (time_is_up(bench, budget)) break;
    }
}
