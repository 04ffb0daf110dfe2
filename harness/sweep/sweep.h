/* The steps of `qcoll sweep`. */
#ifndef HARNESS_SWEEP_SWEEP_H
#define HARNESS_SWEEP_SWEEP_H

#include "results/result_writer.h"
#include "runner/runner.h"

extern const command sweep_command;

/* Returns an exit status. */
int sweep_run(request *asked, runner_settings settings);

/* The same for the sweep that a result file records, with the flags of `asked` laid over it. */
int sweep_replay(const char *path, const request *asked, runner_settings settings);

typedef enum sweep_end { SWEEP_COMPLETE, SWEEP_INTERRUPTED, SWEEP_FAILED } sweep_end;

/* Adds the repetitions to each case, in a random order. `why` holds the text of a case's
 * failure. */
sweep_end sweep_time(runner *r, const request *asked, timed_case *cases, size_t count,
                     problem *why);

/* Finds out before any timing whether the result can be saved. */
bool sweep_can_save(const request *asked, problem *why);

json_object *sweep_context(const request *asked, const machine *host);

typedef struct sweep_result {
    const request *asked;
    const machine *host;
    json_object *context;
    const timed_case *cases;
    size_t count;
} sweep_result;

/* Returns the path, which the caller frees, or NULL. */
char *sweep_save(const sweep_result *result, bool cut_short, problem *why);

/* One table for each op of each config section. Cases that never ran are left out. */
void sweep_print(FILE *out, const sweep_result *result);

#endif
