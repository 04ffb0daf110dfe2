/* Tuning kernel ops: the cases, the axes to search in each, and what was found. */
#ifndef HARNESS_COMMANDS_TUNE_KERNEL_TUNING_H
#define HARNESS_COMMANDS_TUNE_KERNEL_TUNING_H

#include "cases/options/request.h"
#include "commands/tune/axis_search.h"
#include "commands/tune/size_range.h"
#include "commands/tune/tuner.h"

/* As many as a config can have sections. */
enum { MAX_KERNEL_TASKS = 1000 };

/* The lines that follow all of a run's tables, whether of kernels or of collectives. */
#define MARKS_LEGEND "=: a tie. ~: noise or shared CPUs hide the answer."
#define TIME_HINT "Some sizes had too little time: raise --budget, or tune fewer."

typedef struct kernel_gain {
    double ratio; /* the other's time over that of the choice, or NaN */
    verdict verdict;
} kernel_gain;

/* One kernel on one input, at one size. */
typedef struct kernel_task {
    bench_case start; /* the first that was listed, which is the default unless the user said */
    axis_values *space;
    size_t axis_count;

    tune_outcome outcome;
    bool is_broken; /* every value that was tried had a fault, so the outcome is TUNE_NOT_REACHED */
    bench_case chosen;
    /* From samples that had no part in the search. */
    double seconds;
    kernel_gain over_start, over_qcoll;
    bool shared_cpus; /* its workers took turns, so both gains are inconclusive */
} kernel_task;

typedef struct kernel_tuning {
    const request *asked;
    kernel_task *tasks; /* by work, then by size; after a run, those with a choice come first */
    size_t count;
    bool is_users;      /* their kernels, for a config; else qcoll's, for a profile */
    text_list left_out; /* the names of cases that are not of that kind */
    text_list shadowed; /* those of cases that a profile cannot tell from an earlier one */
} kernel_tuning;

/* `plan` has `asked` and `is_users` set, and must be freed either way. */
bool kernel_tuning_make(kernel_tuning *plan, const case_list *list, problem *why);
void kernel_tuning_free(kernel_tuning *plan);

/* No choice has a value with which a user's kernel had a fault, at any size. */
void kernel_tuning_run(kernel_tuning *plan, test_bench *real, double budget_seconds);

size_t kernel_tuning_finished(const kernel_tuning *plan);
bool kernel_tuning_lacked_time(const kernel_tuning *plan);

/* The sizes that a finished task's entry in the profile covers. */
size_range kernel_task_range(const kernel_tuning *plan, const kernel_task *task);

/* To stdout, without a legend. Tasks that have not run are shown with the values to search. */
void kernel_tuning_print(const kernel_tuning *plan);

/* The finished tasks, as a config for `qcoll sweep`. */
void kernel_tuning_write(const kernel_tuning *plan, FILE *stream);

#endif
