/* A plan holds the tasks of one `qcoll tune` run, and their results. A job is the cases that differ
 * only in size and tuning, and a task tunes one job at one size. */
#ifndef HARNESS_COMMANDS_TUNE_PLAN_H
#define HARNESS_COMMANDS_TUNE_PLAN_H

#include "cases/options/request.h"
#include "cases/workload/workload.h"
#include "commands/tune/format_survey.h"
#include "commands/tune/kind.h"
#include "commands/tune/tuner.h"
#include "results/format_advice.h"

/* The advice says whether to quantize at one size. It comes from timing the tuned collective beside
 * the tuned unquantized one. */
typedef struct tune_advice {
    bool given;
    /* With ANSWER_FASTER, the advised format is `chosen` in the task's `survey`. */
    format_answer answer;
    surveyed_format floats;
    row_pair against_floats; /* the chosen format's time against the unquantized one */
    bool shared_cpus;
} tune_advice;

typedef struct tune_task {
    tune_target target;
    double weight;        /* Tasks share the budget in proportion to their weights. */
    format_list *formats; /* the formats to choose among, or NULL if the format is fixed */

    tune_result result;
    /* The time and error of each of `formats`. If the format is fixed, the job's largest task has
     * the time and error of each group size here instead, and the other tasks have NULL. */
    format_survey *survey;
    tune_advice advice;
} tune_task;

typedef struct tune_plan {
    const struct tune_product *product;
    const request *asked;
    axis_set listed; /* the axes that a flag or the config sets */
    accuracy_bound bound;
    workload *workload; /* the recorded calls of --workload; empty without that flag */

    tune_task *tasks; /* sorted by job, then by size */
    size_t count;
    text_list left_out; /* the names of the cases that the output file cannot hold */
    /* The names of the cases that were skipped because a profile cannot tell them from an earlier
     * case, as when the two differ only in group size. */
    text_list shadowed;
} tune_plan;

/* A product is the file that a run writes: a profile for the library, or a config for a sweep. */
typedef struct tune_product {
    const tune_kind *kinds[2]; /* the kinds of case that the file can hold; [1] may be NULL */
    size_t most_tasks;
    const char *left_out; /* the end of the message "left out 2 cases ..." */
    const char *example;  /* a file name to suggest for -o, or NULL if -o is optional */
    const char *use;      /* the end of the message "wrote FILE..." */

    /* Fails if the plan, made from these cases, would give no usable file. */
    bool (*check)(const tune_plan *plan, const case_list *list, problem *why);
    void (*write)(FILE *stream, const void *plan);
} tune_product;

extern const tune_product profile_product, config_product;

/* Makes the plan's tasks from the cases in `list`, and fills in `left_out` and `shadowed`. The plan
 * must be freed even if this fails. */
bool tune_plan_make(tune_plan *plan, const case_list *list, problem *why);
void tune_plan_free(tune_plan *plan);

/* Returns the case's kind (collective, qcoll kernel or user's kernel), and resets the axes that the
 * output file cannot express. Returns NULL if that file cannot hold the case at all. */
const tune_kind *tune_plan_take(const tune_plan *plan, bench_case *c);

/* Returns whether the task is for the case's job and size. */
bool task_tunes(const tune_task *task, const tune_kind *kind, const bench_case *c);

/* Returns the task for the case's job and size, or NULL. */
tune_task *tune_plan_find(const tune_plan *plan, const tune_kind *kind, const bench_case *c);

bool have_same_job(const tune_task *a, const tune_task *b);

/* Orders tasks by job and then by size, for qsort(). */
int compare_tasks(const void *first, const void *second);

/* Tunes the tasks in turn. Settings with which a user's kernel fails once are never chosen. */
void tune_plan_run(tune_plan *plan, test_bench *bench, double budget_seconds);

/* Counts the tasks for which settings were chosen. */
size_t tune_plan_finished(const tune_plan *plan);

/* Raises the weights of the tasks on whose calls the --workload spends the most time. */
void tune_plan_weigh(tune_plan *plan);

/* For each call of the --workload that was tuned, sets `replayed_seconds` to its time before tuning
 * and `saved_seconds` to the time that the new profile saves. */
void tune_plan_find_savings(const tune_plan *plan);

typedef struct size_range {
    size_t first, last; /* Both ends are included. */
    size_t gap;         /* how many sizes between this range and the next have no entry */
} size_range;

/* Returns the sizes that a finished task's entry in the profile covers. */
size_range tune_task_range(const tune_plan *plan, const tune_task *task);

/* Returns the axis that gives the case's size: `shape` if it has one, and otherwise `elements`. */
static inline axis size_axis(const bench_case *c) {
    return case_has_axis(c, AXIS_SHAPE) ? AXIS_SHAPE : AXIS_ELEMENTS;
}

/* Prints what would be tuned, for --dry-run. */
void print_tune_plan(const tune_plan *plan, double budget_seconds);
void print_tune_results(const tune_plan *plan, bool cut_short);

/* Prints the task's advice on whether to quantize, or its table of group sizes, if it has
 * either. */
void print_survey(const accuracy_bound *bound, const tune_task *task);

#endif
