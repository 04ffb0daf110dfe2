#include "commands/tune/kernel_tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cases/axes.h"
#include "cases/operands.h"
#include "runner/runner.h"

#define SEARCH_SHARE 0.65 /* of a task's time; the rest confirms */

/* ---- Which cases are tuned, and over what ---- */

static bool is_tunable(const kernel_tuning *plan, const bench_case *c) {
    return plan->is_users ? case_is_users(c) : case_has_axis(c, AXIS_PREFETCH);
}

/* What a profile holds of qcoll's own kernels. */
static const axis_values profiled_axes[] = {
    {AXIS_PREFETCH, {0, QC_PREFETCH_OFF, 512, 1024, 2048, 4096, 8192, 16384}, 8},
    {AXIS_BLOCK, {0, 512, 1024, 2048, 4096, 8192}, 6},
    {AXIS_STORE, {QC_STORE_AUTO, QC_STORE_CACHED, QC_STORE_STREAM}, 3},
};

/* What to search where the user has not listed the axis; NULL to leave it as it is. */
static const axis_values *whole_range(const bench_case *c, axis which) {
    if (case_is_users(c)) return user_kernel_param(impls[c->impl].user, which);
    for (size_t i = 0; i < COUNT_OF(profiled_axes); i++)
        if (profiled_axes[i].which == which) return &profiled_axes[i];
    return NULL;
}

static bool have_same_job(const bench_case *a, const bench_case *b) {
    const qc_kernel_job x = kernel_job_of(a), y = kernel_job_of(b);
    return !memcmp(&x, &y, sizeof x);
}

/* Whether the two would be one entry of a profile, or one line of a config. */
static bool have_same_entry(const bench_case *a, const bench_case *b) {
    if (case_is_users(a)) return !compare_ignoring(a, b, TAG_TUNING);
    return a->elements == b->elements && have_same_job(a, b);
}

static bool has_choice(const kernel_task *task) {
    return task->outcome != TUNE_NOT_REACHED;
}

static bool is_open(const kernel_task *task) {
    return !has_choice(task) && !task->is_broken;
}

static int compare_tasks(const void *first, const void *second) {
    const kernel_task *a = first, *b = second;
    if (has_choice(a) != has_choice(b)) return has_choice(b) - has_choice(a);
    const int order = compare_ignoring(&a->start, &b->start, TAG_TUNING | TAG_SIZE);
    return order ? order : compare_ignoring(&a->start, &b->start, TAG_TUNING);
}

static kernel_task new_task(const request *asked, const bench_case *c) {
    kernel_task task = {.start = *c};
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!axis_is(which, TAG_TUNING) || !case_has_axis(c, which)) continue;
        if (!case_is_users(c) && !whole_range(c, which)) continue;
        if (request_has_axis(asked, which))
            APPEND(task.space, task.axis_count) = (axis_values){.which = which};
        else if (whole_range(c, which))
            APPEND(task.space, task.axis_count) = *whole_range(c, which);
    }
    return task;
}

static bool add_case(kernel_tuning *plan, const bench_case *c, problem *why) {
    size_t index = 0;
    while (index < plan->count && !have_same_entry(&plan->tasks[index].start, c))
        index++;
    if (index == MAX_KERNEL_TASKS)
        return fail(why, "more than the limit of %d cases to tune", MAX_KERNEL_TASKS);
    if (index == plan->count) APPEND(plan->tasks, plan->count) = new_task(plan->asked, c);

    const kernel_task *task = &plan->tasks[index];
    if (compare_ignoring(&task->start, c, TAG_TUNING)) {
        add_case_name(&plan->shadowed, c);
        return true;
    }
    for (size_t i = 0; i < task->axis_count; i++) {
        axis_values *list = &task->space[i];
        const int64_t value = case_axis_number(c, list->which);
        if (axis_values_have(list, value)) continue;
        if (list->count == MAX_PARAM_VALUES)
            return fail(why, "the tuner takes at most %d values of %s", MAX_PARAM_VALUES,
                        axis_name(list->which));
        list->values[list->count++] = value;
    }
    return true;
}

bool kernel_tuning_make(kernel_tuning *plan, const case_list *list, problem *why) {
    for (size_t i = 0; i < list->count; i++) {
        bench_case c = list->cases[i];
        if (!is_tunable(plan, &c)) add_case_name(&plan->left_out, &c);
        if (!plan->is_users) { /* a profile knows neither */
            c.chunk = CHUNK_AUTO;
            c.columns = 0;
        }
        if (is_tunable(plan, &c) && !add_case(plan, &c, why)) return false;
    }
    if (plan->count) qsort(plan->tasks, plan->count, sizeof *plan->tasks, compare_tasks);
    if (!plan->is_users) return true;
    if (!plan->count) return fail(why, "nothing to tune: your kernels take none of these cases");
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].axis_count) return true;
    return fail(why, "nothing to tune: no kernel has a parameter, and --chunk lists no values");
}

void kernel_tuning_free(kernel_tuning *plan) {
    for (size_t i = 0; i < plan->count; i++)
        free(plan->tasks[i].space);
    free(plan->tasks);
    text_list_free(&plan->left_out);
    text_list_free(&plan->shadowed);
}

size_t kernel_tuning_finished(const kernel_tuning *plan) {
    size_t count = 0;
    while (count < plan->count && has_choice(&plan->tasks[count]))
        count++;
    return count;
}

bool kernel_tuning_lacked_time(const kernel_tuning *plan) {
    FOR_EACH (task, plan->tasks, plan->count)
        if (is_open(task) || task->outcome == TUNE_UNCONFIRMED) return true;
    return false;
}

size_range kernel_task_range(const kernel_tuning *plan, const kernel_task *task) {
    size_range range = range_around(task->start.elements);
    FOR_EACH (other, plan->tasks, plan->count)
        if (has_choice(other) && have_same_job(&other->start, &task->start))
            range_share(&range, other->start.elements);
    return range;
}

/* ---- Running ---- */

static bench_case qcolls_own(const bench_case *c) {
    bench_case own = *c;
    own.impl = IMPL_QCOLL;
    own.chunk = CHUNK_AUTO;
    own.blocking = (qc_blocking){0};
    own.store = QC_STORE_AUTO;
    case_normalize(&own);
    return own;
}

static kernel_gain gain_over(const candidate *chosen, const candidate *other) {
    const row_pair pair = candidate_against(other, chosen, TIE_MARGIN);
    return (kernel_gain){pair.ratio, chosen->first.shared_cpus ? INCONCLUSIVE : pair.verdict};
}

static void run_task(kernel_task *task, test_bench *bench, const kernel_faults *faults,
                     time_limit limit) {
    const bench_case best = search_axes(bench, &task->start, task->space, task->axis_count,
                                        part_of(bench, limit, SEARCH_SHARE));
    const bool has_winner = case_compare(&best, &task->start);
    const bench_case own = qcolls_own(&task->start);
    candidate final[3] = {{.c = task->start}};
    size_t count = 1;
    const candidate *start = final, *qcoll = final, *winner = final;
    if (case_compare(&own, &task->start)) {
        qcoll = &final[count];
        final[count++].c = own;
    }
    if (has_winner) {
        winner = &final[count];
        final[count++].c = best;
    }
    run_confirmation(bench, final, count, limit);
    if (bench->stopped) return;

    const bool start_works = !is_faulty(faults, &start->c);
    task->is_broken = !start_works && (!winner->count || is_faulty(faults, &winner->c));
    if (task->is_broken) return;
    const bool wins = has_winner && (!start_works || is_confirmed_faster(winner, start));
    const candidate *chosen = wins ? winner : start;
    task->outcome = wins                                     ? TUNE_FASTER
                    : start->count < LEAST_CONFIRMING_ROUNDS ? TUNE_UNCONFIRMED
                                                             : TUNE_DEFAULT;
    task->chosen = chosen->c;
    task->shared_cpus = chosen->first.shared_cpus;
    task->seconds = candidate_seconds(chosen);
    task->over_start = start_works ? gain_over(chosen, start) : (kernel_gain){.ratio = NAN};
    task->over_qcoll = gain_over(chosen, qcoll);
}

static double weight_of(const kernel_task *task) {
    return case_repetition_seconds(&task->start, 0.01);
}

/* First opens the tasks again whose choice has since had a fault at another size. NULL if all are
 * done. */
static kernel_task *next_task(kernel_tuning *plan, const kernel_faults *faults,
                              double *weight_left) {
    kernel_task *next = NULL;
    *weight_left = 0;
    FOR_EACH (task, plan->tasks, plan->count) {
        if (is_faulty(faults, &task->chosen)) task->outcome = TUNE_NOT_REACHED;
        if (!is_open(task)) continue;
        *weight_left += weight_of(task);
        if (!next) next = task;
    }
    return next;
}

void kernel_tuning_run(kernel_tuning *plan, test_bench *real, double budget_seconds) {
    kernel_faults faults = {.real = real};
    test_bench bench = bench_past_faults(&faults);
    const time_limit budget = limit_of(&bench, budget_seconds);
    double weight_left;
    for (kernel_task *task, *last = NULL; (task = next_task(plan, &faults, &weight_left));
         last = task) {
        if (last && time_is_up(&bench, budget)) break;
        const double seconds_left = budget.end_seconds - bench_now(&bench);
        run_task(task, &bench, &faults,
                 limit_of(&bench, seconds_left * weight_of(task) / weight_left));
    }
    real->stopped = bench.stopped;
    free(faults.cases);
    if (plan->count) qsort(plan->tasks, plan->count, sizeof *plan->tasks, compare_tasks);
}
