#include "tune/kernel_tuning.h"

#include <math.h>
#include <stdlib.h>

#include "cases/axes.h"
#include "runner/runner.h"

#define SEARCH_SHARE 0.65 /* of a task's time; the rest confirms */

/* ---- Which cases are tuned, and over what ---- */

static bool is_tunable(const bench_case *c) {
    return case_is_users(c);
}

/* What to search where the user has not listed the axis; NULL to leave it as it is. */
static const axis_values *whole_range(const bench_case *c, axis which) {
    return user_kernel_param(impls[c->impl].user, which);
}

int compare_ignoring(const bench_case *a, const bench_case *b, unsigned tags) {
    int order = 0;
    for (axis which = 0; !order && which < AXIS_COUNT; which++)
        if (!axis_is(which, tags)) order = case_compare_axis(a, b, which);
    return order;
}

static int compare_tasks(const void *first, const void *second) {
    const bench_case *a = &((const kernel_task *)first)->start,
                     *b = &((const kernel_task *)second)->start;
    const int order = compare_ignoring(a, b, TAG_TUNING | TAG_SIZE);
    return order ? order : compare_ignoring(a, b, TAG_TUNING);
}

static kernel_task new_task(const request *asked, const bench_case *c) {
    kernel_task task = {.start = *c};
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!axis_is(which, TAG_TUNING) || !case_has_axis(c, which)) continue;
        if (request_has_axis(asked, which))
            APPEND(task.space, task.axis_count) = (axis_values){.which = which};
        else if (whole_range(c, which))
            APPEND(task.space, task.axis_count) = *whole_range(c, which);
    }
    return task;
}

static bool add_case(kernel_tuning *plan, const bench_case *c, problem *why) {
    size_t index = 0;
    while (index < plan->count && compare_ignoring(&plan->tasks[index].start, c, TAG_TUNING))
        index++;
    if (index == MAX_KERNEL_TASKS)
        return fail(why, "more than the limit of %d cases to tune", MAX_KERNEL_TASKS);
    if (index == plan->count) APPEND(plan->tasks, plan->count) = new_task(plan->asked, c);

    const kernel_task *task = &plan->tasks[index];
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
        plan->left_out += !is_tunable(&list->cases[i]);
        if (is_tunable(&list->cases[i]) && !add_case(plan, &list->cases[i], why)) return false;
    }
    if (!plan->count) return fail(why, "nothing to tune: your kernels take none of these cases");
    qsort(plan->tasks, plan->count, sizeof *plan->tasks, compare_tasks);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].axis_count) return true;
    return fail(why, "nothing to tune: no kernel has a parameter, and --chunk lists no values");
}

void kernel_tuning_free(kernel_tuning *plan) {
    for (size_t i = 0; i < plan->count; i++)
        free(plan->tasks[i].space);
    free(plan->tasks);
}

/* ---- Running ---- */

static bench_case qcolls_own(const bench_case *c) {
    bench_case own = *c;
    own.impl = IMPL_QCOLL;
    own.chunk = CHUNK_AUTO;
    case_normalize(&own);
    return own;
}

static void run_task(kernel_task *task, test_bench *bench, time_limit limit) {
    const bench_case best = search_axes(bench, &task->start, task->space, task->axis_count,
                                        part_of(bench, limit, SEARCH_SHARE));
    const bool has_winner = case_compare(&best, &task->start);
    candidate final[] = {{.c = task->start}, {.c = qcolls_own(&task->start)}, {.c = best}};
    const candidate *start = &final[0], *qcoll = &final[1], *winner = &final[2];
    run_confirmation(bench, final, 2 + has_winner, limit);
    if (bench->stopped) return;

    const bool wins = has_winner && is_confirmed_faster(winner, start);
    const candidate *chosen = wins ? winner : start;
    task->outcome = wins                                     ? TUNE_FASTER
                    : start->count < LEAST_CONFIRMING_ROUNDS ? TUNE_UNCONFIRMED
                                                             : TUNE_DEFAULT;
    task->chosen = chosen->c;
    task->seconds = candidate_seconds(chosen);
    task->gain_over_start = exp(candidate_gain(chosen, start).value);
    task->gain_over_qcoll = exp(candidate_gain(chosen, qcoll).value);
}

static double weight_of(const kernel_task *task) {
    return case_repetition_seconds(&task->start, 0.01);
}

void kernel_tuning_run(kernel_tuning *plan, test_bench *bench, double budget_seconds) {
    const time_limit budget = limit_of(bench, budget_seconds);
    for (size_t i = 0; i < plan->count && !(i && time_is_up(bench, budget)); i++) {
        double weight_left = 0;
        for (size_t later = i; later < plan->count; later++)
            weight_left += weight_of(&plan->tasks[later]);
        const double seconds_left = budget.end_seconds - bench_now(bench);
        run_task(&plan->tasks[i], bench,
                 limit_of(bench, seconds_left * weight_of(&plan->tasks[i]) / weight_left));
    }
}
