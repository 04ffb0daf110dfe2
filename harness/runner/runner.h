/* Times cases, one repetition at a time, in whatever order the caller likes. */
#ifndef HARNESS_RUNNER_RUNNER_H
#define HARNESS_RUNNER_RUNNER_H

#include "cases/options/request.h"
#include "cases/sample.h"
#include "machine/machine.h"

typedef struct runner runner;

typedef struct runner_settings {
    bool percentiles; /* also time single calls */
    bool phases;      /* also split the time into copy, wait and reduce */
    bool counters;    /* also count perf events */
    bool dry_run;     /* nothing will be timed, so a described machine will do */
} runner_settings;

/* Opens the machine and any --data files. Under mpirun only rank 0 returns: the others serve it
 * until runner_close() and then exit. Sets the axes that the files and the MPI job decide. */
runner *runner_open(request *asked, runner_settings settings, problem *why);

/* Ends all ranks, and MPI. Save results first, and close on every path. Takes NULL. */
void runner_close(runner *r);

const machine *runner_machine(const runner *r);

/* The request's cases that can run here. Says on stderr what it skips and why. Fails if nothing is
 * left, or if a case would not fit in memory. */
bool runner_cases(runner *r, case_list *list, problem *why);

typedef struct skip {
    char *reason;
    text_list names; /* of the cases */
} skip;

typedef struct skip_list {
    skip *items;
    size_t count;
} skip_list;

/* What runner_cases() left out. */
const skip_list *runner_skips(const runner *r);

/* False, with the reason, if a normalized case cannot run here. */
bool runner_can_run(runner *r, const bench_case *c, problem *why);

/* Estimates, for --dry-run and the progress bar. */
size_t case_memory_bytes(const bench_case *c);
double case_repetition_seconds(const bench_case *c, double min_time_seconds);

/* One repetition of about min_time_seconds. The first of each case is verified, and later ones
 * repeat its count of wrong elements or add to it. False if a rank is lost, if set-up fails, or
 * if it does not end soon after an interrupt. If a user's kernel fails, the result has only its
 * `failure`, and other cases can go on. */
bool runner_measure(runner *r, const bench_case *c, double min_time_seconds, sample *result,
                    problem *why);

/* Such as "Open MPI v4.1.4"; NULL if MPI has not been started. The caller frees it. */
char *mpi_library_name(void);

/* The library's profile for later cases; NULL for none. */
void runner_use_profile(runner *r, const char *path);

#endif
