/* The steps of `qcoll sweep`. */
#ifndef HARNESS_COMMANDS_SWEEP_SWEEP_H
#define HARNESS_COMMANDS_SWEEP_SWEEP_H

#include "cases/workload/workload.h"
#include "results/result_writer.h"
#include "runner/runner.h"

extern const command sweep_command;

/* Returns an exit status. */
int sweep_run(request *asked, runner_settings settings);

/* The same for the sweep that a result file records, with the flags of `asked` laid over it. */
int sweep_replay(const char *path, const request *asked, runner_settings settings);

typedef enum sweep_end { SWEEP_COMPLETE, SWEEP_INTERRUPTED, SWEEP_FAILED } sweep_end;

/* Adds the repetitions to each case, in a random order. A failure ends the sweep, unless it is
 * that of a user's kernel. */
sweep_end sweep_time(runner *r, const request *asked, timed_case *cases, size_t count,
                     problem *why);

/* Finds out before any timing whether the result can be saved. */
bool sweep_can_save(const request *asked, problem *why);

json_object *sweep_context(const request *asked, const machine *host);

/* The rows of each config section, for the file's "sections". */
json_object *sweep_sections(runner *r, const request *asked, const case_list *list);

/* For its "skipped". */
json_object *sweep_skipped(const runner *r);

typedef struct sweep_result {
    const request *asked;
    json_object *outline; /* all of the file but its "benchmarks" */
    const timed_case *cases;
    size_t count;
} sweep_result;

/* Returns the path, which the caller frees, or NULL. */
char *sweep_save(const sweep_result *result, bool cut_short, problem *why);

/* Fills in the times of the calls that these cases replayed. */
void sweep_find_savings(workload *job, const timed_case *cases, size_t count);

/* Says on stderr which cases failed or were wrong, and how. False if none. */
bool sweep_say_findings(const timed_case *cases, size_t count);

#endif
