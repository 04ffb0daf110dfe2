/* Times cases, one repetition at a time, in whatever order the caller likes. */
#ifndef HARNESS_RUNNER_RUNNER_H
#define HARNESS_RUNNER_RUNNER_H

#include "cases/options/request.h"
#include "cases/sample.h"
#include "machine/machine.h"

typedef struct runner runner;

typedef struct runner_settings {
    bool percentiles; /* Single calls are timed too. */
    bool phases;      /* The time is also split into copy, wait and reduce. */
    bool counters;    /* Perf events are counted too. */
    bool dry_run;     /* Nothing will be timed, so a machine that hwloc only describes will do. */
} runner_settings;

/* Opens the machine and any --data files. Under mpirun only rank 0 returns: the others serve it
 * until runner_close() and then exit. Sets the axes that the files and the MPI job decide. */
runner *runner_open(request *asked, runner_settings settings, problem *why);

/* Ends all ranks, and MPI. Save results first, and call this on every path. `r` may be NULL. */
void runner_close(runner *r);

const machine *runner_machine(const runner *r);

/* Lists the request's cases, with counts for this host in place of words such as `cores`. */
bool runner_expand(runner *r, const request *asked, case_list *list, problem *why);

/* Lists the request's cases that can run here, and says on stderr what it skips and why. Fails if
 * no case is left, or if one would not fit in memory. */
bool runner_cases(runner *r, case_list *list, problem *why);

/* Returns the cases that runner_cases() left out, as an object that maps each reason to a list of
 * names. The runner owns it. */
json_object *runner_skips(const runner *r);

/* Fails if a normalized case cannot run here. */
bool runner_can_run(runner *r, const bench_case *c, problem *why);

/* These functions estimate a case's cost, for --dry-run and the progress bar. */
size_t case_memory_bytes(const bench_case *c);
double
case_start_seconds(const bench_case *c); /* to start its workers and fault in their windows */
double case_repetition_seconds(const bench_case *c, double min_time_seconds);

/* Times one repetition of about min_time_seconds. A case's first repetition is verified, and later
 * ones repeat its count of wrong elements. Fails if a rank is lost, if set-up fails, or if it does
 * not end soon after an interrupt. If the failure is that of a kernel in a child process of its
 * own, `result->failure` is set, and other cases can go on. */
bool runner_measure(runner *r, const bench_case *c, double min_time_seconds, sample *result,
                    problem *why);

/* Returns a name such as "Open MPI v4.1.4", which the caller frees, or NULL before MPI starts. */
char *mpi_library_name(void);

#endif
