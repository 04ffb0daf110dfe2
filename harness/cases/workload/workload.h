/* --workload: the calls that a job left in $QCOLL_RECORD, and what they cost it. */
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
    /* What is timed for it: itself, a near size that took longer, or nothing. */
    const struct recorded_call *stand_in;
    double replayed_seconds, saved_seconds; /* of one call; NaN until it is timed */
} recorded_call;

typedef struct workload {
    recorded_call *calls; /* the most time first, not counting waiting */
    size_t count;
    call_totals all;
    call_totals unlisted; /* past the limit on kinds, or on a full disk; part of `all` */

    size_t communicators;
    size_t cut_short;                    /* sections that were left out for that */
    size_t processes;                    /* that were rank 0 of a communicator */
    size_t jobs;                         /* groups of those that ran at different times */
    int64_t first_started, last_started; /* Unix time */

    /* Of the last communicator read: the time from its first call to its last, and the part of that
     * in pauses of over a second, which is NaN if the record does not say. */
    double span_seconds, idle_seconds;

    /* The rank that kept its communicator waiting longest. */
    struct {
        int rank, ranks;
        double seconds;
    } latest;

    double size_ratio;    /* the most by which a stand-in's size may differ */
    bool may_share_cores; /* in the replay */
} workload;

/* Free it either way. */
bool workload_read(const char *path, workload *job, problem *why);
void workload_free(workload *job);

/* Reads asked->workload, if there is one, and makes its calls the request's sweeps. With
 * `compares`, each is timed as the job made it and then with the other tunings that the request
 * lists, or else with each algorithm. */
bool workload_open(request *asked, bool compares, workload *job, problem *why);

/* Whether a case is the call, with any tuning and under any conditions. */
bool is_recorded_call(const recorded_call *call, const bench_case *c);

/* Says what the job spends, what `remedy` would save, and whether it waits for a straggler.
 * Prints nothing for a request that had no workload. */
void workload_print(const workload *job, const char *remedy, bool dry_run);

#endif
