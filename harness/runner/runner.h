/* Times cases, one repetition at a time, in whatever order the caller likes. */
#ifndef HARNESS_RUNNER_RUNNER_H
#define HARNESS_RUNNER_RUNNER_H

#include "cases/options/request.h"
#include "cases/sample.h"
#include "machine/machine.h"

typedef struct runner runner;

typedef struct runner_settings {
    bool percentiles; /* Calls are also timed one by one, to find percentiles of their times. */
    bool phases;      /* The time is also split into copy, wait and reduce. */
    bool counters;    /* Perf events are counted too. */
    /* Nothing will be timed, so the machine may be a made-up one, as from HWLOC_SYNTHETIC. */
    bool dry_run;
} runner_settings;

/* Reads the machine's topology and opens any --data files. Sets axes in `asked`, such as the ranks,
 * to match the files and the MPI job. Under mpirun only rank 0 returns. The other ranks carry out
 * its tasks until runner_close(), and then exit. */
runner *runner_open(request *asked, runner_settings settings, problem *why);

/* Ends all ranks, and MPI. Save results first, and call this even after a failure. `r` may be
 * NULL. */
void runner_close(runner *r);

const machine *runner_machine(const runner *r);

/* Lists the request's cases. Words such as `cores` in `--workers cores` become this host's
 * numbers. */
bool runner_expand(runner *r, const request *asked, case_list *list, problem *why);

/* Lists the request's cases that can run here, and says on stderr what it skips and why. Fails if
 * no case is left, or if one would not fit in memory. */
bool runner_cases(runner *r, case_list *list, problem *why);

/* Returns the cases that runner_cases() left out, as an object that maps each reason to a list of
 * names. The runner owns it. */
json_object *runner_skips(const runner *r);

/* Fails if the case cannot run here. `c` must have been through case_normalize(). */
bool runner_can_run(runner *r, const bench_case *c, problem *why);

/* These functions estimate a case's cost, for --dry-run and the progress bar. case_start_seconds()
 * is the time to start the case's workers and fault in their windows. */
size_t case_memory_bytes(const bench_case *c);
double case_start_seconds(const bench_case *c);
double case_repetition_seconds(const bench_case *c, double min_time_seconds);

/* Times one repetition of about min_time_seconds. A case's first repetition is verified, and later
 * ones report the same count of wrong elements. A user's kernel is verified in every repetition,
 * until one is wrong.
 *
 * Fails if set-up fails, a rank is lost, or the repetition does not end soon after an interrupt. If
 * what failed is a kernel that runs in its own child process, `result->failure` is set, and other
 * cases can still run. */
bool runner_measure(runner *r, const bench_case *c, double min_time_seconds, sample *result,
                    problem *why);

/* Returns a name such as "Open MPI v4.1.4", which the caller frees, or NULL before MPI starts. */
char *mpi_library_name(void);

#endif
