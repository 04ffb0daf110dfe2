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

/* All the recorded calls that have the same settings and size, summed over the communicators. */
typedef struct recorded_call {
    bench_case c;
    call_totals totals;
    /* The call that is replayed in place of this one: itself, or a call of a similar size. NULL if
     * the limit on the number of replayed calls left this call without a stand-in. */
    const struct recorded_call *stand_in;
    double replayed_seconds, saved_seconds; /* per call; NaN until the call is replayed */
} recorded_call;

typedef struct workload {
    recorded_call *calls; /* sorted by their time without waiting, longest first */
    size_t count;
    call_totals all;
    call_totals unlisted; /* calls that the record had no room to list; `all` includes them */

    size_t communicators;
    size_t cut_short; /* sections of the record that were dropped for lack of an "end" line */
    size_t processes; /* how many processes were rank 0 of a communicator */
    size_t jobs;      /* runs of a job; processes that overlap in time count as one run */
    int64_t first_started, last_started; /* Unix time */

    /* `span_seconds` is the time from the first call to the last. `idle_seconds` is the part of
     * that time spent in pauses of over a second, or NaN if the record does not say. Both describe
     * only the last communicator in the record. */
    double span_seconds, idle_seconds;

    /* The rank for which the other ranks of its communicator waited longest. */
    struct {
        int rank, ranks;
        double seconds;
    } latest;

    double size_ratio;    /* a call's size is within this factor of its stand-in's */
    bool may_share_cores; /* ranks may share cores in the replay */
} workload;

/* Reads a record. Call workload_free() even if this fails. */
bool workload_read(const char *path, workload *job, problem *why);
void workload_free(workload *job);

/* Reads the record file that --workload names, if any, and replaces the request's sweeps with
 * sweeps that replay the recorded calls. Each call is timed as the job made it. With `compares`, it
 * is also timed with the tunings that the request lists, or with every algorithm if the request
 * lists none. */
bool workload_open(request *asked, bool compares, workload *job, problem *why);

/* Returns whether case `c` is a replay of the recorded call. The case may differ from the call in
 * timing conditions such as --place, and in tuning that the job left at `auto`. */
bool is_recorded_call(const recorded_call *call, const bench_case *c);

/* Prints the time that the job spends on collectives, how much of it tuning would save, and how
 * much is waiting for a late rank. `remedy` names the tuning in the text, as in "This profile".
 * Prints nothing if the request had no --workload. */
void workload_print(const workload *job, const char *remedy, bool dry_run);

#endif
