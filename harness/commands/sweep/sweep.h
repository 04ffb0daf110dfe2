/* Declares the steps of `qcoll sweep`. */
#ifndef HARNESS_COMMANDS_SWEEP_SWEEP_H
#define HARNESS_COMMANDS_SWEEP_SWEEP_H

#include "cases/workload/workload.h"
#include "results/result_writer.h"
#include "runner/runner.h"

extern const command sweep_command;

/* Runs the sweep that `asked` describes, and returns the exit status. */
int sweep_run(request *asked, runner_settings settings);

/* Runs the sweep that a result file records, with the flags of `asked` in place of the recorded
 * ones. Returns the exit status. */
int sweep_replay(const char *path, const request *asked, runner_settings settings);

typedef enum sweep_end { SWEEP_COMPLETE, SWEEP_INTERRUPTED, SWEEP_FAILED } sweep_end;

/* Times all repetitions in a random order. It stops at a failure, except in a user's kernel. */
sweep_end sweep_time(runner *r, const request *asked, timed_case *cases, size_t count,
                     problem *why);

/* Finds out before any timing whether the result can be saved. */
bool sweep_can_save(const request *asked, problem *why);

json_object *sweep_context(const request *asked, const machine *host);

/* Returns the result file's "sections", which list the cases of each section of the config. */
json_object *sweep_sections(runner *r, const request *asked, const case_list *list);

/* Returns the result file's "skipped", which lists the cases that cannot run and says why. */
json_object *sweep_skipped(const runner *r);

typedef struct sweep_result {
    const request *asked;
    json_object *outline; /* all of the file but its "benchmarks" */
    const timed_case *cases;
    size_t count;
} sweep_result;

/* Saves the result. Returns its path, which the caller frees, or NULL on failure. */
char *sweep_save(const sweep_result *result, bool cut_short, problem *why);

/* Sets each recorded call's time in this sweep, and the time that another tuning would save. */
void sweep_find_savings(workload *job, const timed_case *cases, size_t count);

/* Says on stderr which cases failed or were wrong, and how. Returns false if none was. */
bool sweep_say_findings(const timed_case *cases, size_t count);

#endif
