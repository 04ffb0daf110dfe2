/* All that one `qcoll tune` is to do, and what it found. */
#ifndef HARNESS_COMMANDS_TUNE_PLAN_H
#define HARNESS_COMMANDS_TUNE_PLAN_H

#include <stdio.h>

#include "cases/options/request.h"
#include "cases/workload/workload.h"
#include "commands/tune/format_survey.h"
#include "commands/tune/kernel_tuning.h"
#include "results/format_advice.h"

enum { MAX_TUNE_TASKS = 4096 };

/* Whether to quantize at one size, from both tuned collectives side by side. */
typedef struct tune_advice {
    bool given;
    format_answer answer; /* If it is ANSWER_FASTER, the format is the survey's chosen one. */
    surveyed_format floats;
    row_pair against_floats; /* of the chosen format */
    bool shared_cpus;
} tune_advice;

/* One job at one size. */
typedef struct tune_task {
    tune_target target;
    double weight;        /* its share of the budget */
    format_list *formats; /* to choose from under a bound; NULL if the format is fixed */

    tune_result result;
    format_survey *survey; /* of `formats`, or of the groups at a job's largest size; or NULL */
    tune_advice advice;
} tune_task;

typedef struct tune_plan {
    tune_task *tasks; /* by job, then by size */
    size_t count;
    kernel_tuning kernels; /* qcoll's own, for the same profile */
    accuracy_bound bound;
    text_list untunable; /* the names of barriers, baselines and per-host sums */
    text_list shadowed;  /* those of cases that a profile cannot tell from an earlier one */
    workload *workload;  /* without --workload it has no calls */
} tune_plan;

/* Which of the axes that a bound would choose the user has set. */
typedef struct format_limits {
    bool format, scale, group;
} format_limits;

/* `plan` has its bound set, and `kernels` made if they are to be tuned. It must be freed either
 * way. */
bool tune_plan_make(tune_plan *plan, const case_list *list, format_limits limits, problem *why);
void tune_plan_free(tune_plan *plan);

/* Orders on the keys of a profile: by job alone, and then by size. */
int compare_jobs(const bench_case *a, const bench_case *b);
int compare_entries(const bench_case *a, const bench_case *b);

/* The flag that asked for a choice of format. */
static inline const char *bound_flag(const accuracy_file *model) {
    return model ? "--max-kl" : "--min-snr";
}

/* The case whose entry in a profile this one follows. On one host a per-host sum is the exact sum
 * of its inputs as they are; across hosts it follows none, and stays per-host. */
bench_case profiled_case(const bench_case *c);

/* The case without quantizing. */
bench_case unquantized_case(const bench_case *c);

void tune_plan_run(tune_plan *plan, test_bench *bench, double budget_seconds);

/* The first gives the workload's costliest calls more of the budget; the second fills in their
 * times once the plan has run. */
void tune_plan_weigh(tune_plan *plan);
void tune_plan_find_savings(const tune_plan *plan);

/* The sizes that a finished task's entry in the profile covers. */
size_range tune_task_range(const tune_plan *plan, const tune_task *task);

/* Writes the finished tasks as a profile. */
void tune_plan_write(const tune_plan *plan, FILE *stream);

/* These count the kernels' tasks too. */
size_t tune_plan_size(const tune_plan *plan);
size_t tune_plan_finished(const tune_plan *plan);

/* These print to stdout; the first is for --dry-run. */
void print_tune_plan(const tune_plan *plan, double budget_seconds);
void print_tune_results(const tune_plan *plan);

#endif
