/* Declares the steps of `qcoll sweep`. */
#ifndef HARNESS_COMMANDS_SWEEP_SWEEP_H
#define HARNESS_COMMANDS_SWEEP_SWEEP_H

#include "cases/workload/workload.h"
#include "machine/node_pairs.h"
#include "results/result_writer.h"
#include "runner/runner.h"

extern const command sweep_command;

/* A sweep that is under way. */
typedef struct sweep {
    const request *asked;
    runner *r;
    json_object *outline; /* all of the result file but its "benchmarks" */

    /* The cases that were asked for come first, then a row for each of `pairs`, and then the cases
     * of the last round. */
    timed_case *rows;
    size_t count;
    case_list cases, combinations;
    node_pair *pairs;
    size_t pair_count;

    size_t rounds;
    bool may_shorten; /* The user left the number of rounds open. */

    char *path;       /* The finished result goes here. */
    char *saved_path; /* This holds the unfinished one. It is NULL until that is first saved. */
    double next_save_seconds;
} sweep;

/* Runs the sweep that `asked` describes, and returns the exit status. If `resumed` is not NULL, the
 * sweep starts with the repetitions of that result file. */
int sweep_run(request *asked, const char *resumed);

/* Runs the sweep that a result file records, with the flags of `asked` in place of the recorded
 * ones: afresh, or from where it stopped. Returns the exit status. */
int sweep_replay(const char *path, const request *asked, bool resumes);

/* Takes the finished repetitions from a result of the same sweep, machine and build. */
bool sweep_resume(sweep *s, const char *path, problem *why);

/* ---- Timing ---- */

typedef enum sweep_end { SWEEP_COMPLETE, SWEEP_INTERRUPTED, SWEEP_FAILED } sweep_end;

/* Guesses how long one round takes. */
double sweep_round_seconds(const sweep *s);

/* Times all repetitions in a random order. It stops at a failure, except in a user's kernel. */
sweep_end sweep_time(sweep *s, problem *why);

/* Times each combination of settings that the answer has, but no grid of the sweep had. */
sweep_end sweep_time_combinations(sweep *s, problem *why);

/* ---- Saving ---- */

/* Makes `outline` and `path`. It finds out before any timing whether the result can be saved. */
bool sweep_prepare_file(sweep *s, problem *why);

/* Adds a section to the outline, for the rows from `first` on. */
void sweep_add_section(sweep *s, const char *title, size_t first);

/* Saves the unfinished result, unless it was saved moments ago. */
void sweep_save_as_it_goes(sweep *s);

/* Saves the result. Returns its path, which the caller frees, or NULL on failure. */
char *sweep_save(sweep *s, bool is_complete, problem *why);

/* ---- What it found ---- */

/* Sets each recorded call's time in this sweep, and the time that another tuning would save. */
void sweep_find_savings(workload *job, const result_file *file);

/* Says on stderr which cases failed or were wrong, and how. Returns false if none was. */
bool sweep_say_findings(const result_file *file);

#endif
