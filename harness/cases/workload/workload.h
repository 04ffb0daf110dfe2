/* Implements --workload: reads the calls that a job recorded under QCOLL_RECORD, replays them, and
 * says what they cost the job. */
#ifndef HARNESS_CASES_WORKLOAD_WORKLOAD_H
#define HARNESS_CASES_WORKLOAD_WORKLOAD_H

#include "cases/options/request.h"

typedef struct call_totals {
    double calls, seconds, waiting_seconds;
} call_totals;

static inline void call_totals_add(call_totals *sum, call_totals more) {
    sum->calls += more.calls;
    sum->seconds += more.seconds;
    sum->waiting_seconds += more.waiting_seconds;
}

static inline double working_seconds(call_totals totals) {
    return totals.seconds - totals.waiting_seconds;
}

/* One kind and size of call, from all the communicators that made it. */
typedef struct recorded_call {
    bench_case c;
    call_totals totals;
    /* The call that is timed in place of this one: itself, one of a similar size, or NULL. */
    const struct recorded_call *stand_in;
    double replayed_seconds, saved_seconds; /* per call; NaN until the call is replayed */
} recorded_call;

typedef struct workload {
    recorded_call *calls; /* sorted by their time without waiting, longest first */
    size_t count;
    call_totals all;
    call_totals unlisted; /* calls that the record had no room to list; `all` includes them */

    size_t communicators;
    size_t cut_short; /* how many sections were left out because they have no `end` */
    size_t processes; /* how many processes were rank 0 of a communicator */
    size_t jobs;      /* how many separate periods those processes ran in */
    int64_t first_started, last_started; /* Unix time */

    /* The time from the first call to the last, and the part of it that passed in pauses of over a
     * second (NaN if the record does not say). Both are of the last communicator that was read. */
    double span_seconds, idle_seconds;

    /* The rank for which the other ranks of its communicator waited longest. */
    struct {
        int rank, ranks;
        double seconds;
    } latest;

    double size_ratio;    /* the largest ratio between a call's size and its stand-in's */
    bool may_share_cores; /* ranks may share cores in the replay */
} workload;

/* Reads a record. Call workload_free() even if this fails. */
bool workload_read(const char *path, workload *job, problem *why);
void workload_free(workload *job);

/* Reads the record that --workload names, if any, and replaces the request's sweeps with its calls.
 * With `compares`, each call is timed as the job made it, and also with the other tunings that the
 * request lists, or with each algorithm if it lists none. */
bool workload_open(request *asked, bool compares, workload *job, problem *why);

/* Returns whether a case replays the call. It may differ in conditions such as the place, and in
 * tuning that the job left at `auto`. */
bool is_recorded_call(const recorded_call *call, const bench_case *c);

/* Prints what the job spends on collectives, what `remedy` would save, and whether it waits for a
 * straggler. Prints nothing if the request had no --workload. */
void workload_print(const workload *job, const char *remedy, bool dry_run);

#endif
