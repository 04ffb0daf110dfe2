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
    json_object *outline; /* the result's JSON, except for its "benchmarks" array */

    /* There is a row for each of `cases`, then for each of the NUMA node `pairs`, and then for each
     * of the `combinations` that sweep_time_combinations() adds. */
    timed_case *rows;
    size_t count;
    case_list cases, combinations;
    node_pair *pairs;
    size_t pair_count;

    size_t rounds;
    bool may_shorten; /* True without --repetitions: a slow sweep may then run fewer rounds. */

    char *path;       /* where the finished result is saved */
    char *saved_path; /* where the unfinished result is saved; NULL until the first save */
    double next_save_seconds;
} sweep;

/* Runs the sweep that `asked` describes, and returns the exit status. If `resumed` is not NULL, the
 * sweep starts with the repetitions of that result file. */
int sweep_run(request *asked, const char *resumed);

/* Runs the sweep that a result file records, with the flags of `asked` overriding the recorded
 * ones. If `resumes`, the file's repetitions are kept. Returns the exit status. */
int sweep_replay(const char *path, const request *asked, bool resumes);

/* Takes the finished repetitions from a result of the same sweep, machine and build. */
bool sweep_resume(sweep *s, const char *path, problem *why);

/* ---- Timing ---- */

typedef enum sweep_end { SWEEP_COMPLETE, SWEEP_INTERRUPTED, SWEEP_FAILED } sweep_end;

/* Estimates the time of one round, which is one repetition of every case. */
double sweep_round_seconds(const sweep *s);

/* Times all repetitions in a random order. A failure ends the sweep, unless it is in a user's
 * kernel. */
sweep_end sweep_time(sweep *s, problem *why);

/* One section of a config may find the best chunk, say, and another the best placement. This
 * function times such winning values together, if no case has combined them yet. */
sweep_end sweep_time_combinations(sweep *s, problem *why);

/* ---- Saving ---- */

/* Sets `outline` and `path`. Fails if the path cannot be written, so that no timing is wasted. */
bool sweep_prepare_file(sweep *s, problem *why);

/* Adds an item to the "sections" array of `outline`, so that the rows from index `first` on are
 * printed together under `title`. */
void sweep_add_section(sweep *s, const char *title, size_t first);

/* Saves the unfinished result, unless it was saved moments ago. */
void sweep_save_as_it_goes(sweep *s);

/* Saves the result. Returns its path, which the caller frees, or NULL on failure. */
char *sweep_save(sweep *s, bool is_complete, problem *why);

/* ---- What it found ---- */

/* `job` holds the calls that --workload recorded from an application. Sets each call's time as this
 * sweep measured it, and the time that a better tuning would save. */
void sweep_find_savings(workload *job, const result_file *file);

/* Says on stderr which cases failed or were wrong, and how. Returns false if all were fine. */
bool sweep_say_findings(const result_file *file);

#endif
