/* Works out how much time the best tuning that a sweep tried would save on each recorded call. */
#include <math.h>

#include "cases/axes.h"
#include "commands/sweep/sweep.h"
#include "results/best.h"

static double *log_times(const timed_case *timed) {
    double *logs = allocate(timed->count, sizeof *logs);
    for (size_t i = 0; i < timed->count; i++)
        logs[i] = log(timed->samples[i].seconds);
    return logs;
}

static bool ran_alike(const qc_tuning *a, const qc_tuning *b) {
    return a->chunk_elements == b->chunk_elements && a->active_workers == b->active_workers &&
           a->algorithm == b->algorithm && a->store == b->store;
}

/* Sets a recorded call's time from the first case that replays it, which has the job's own tuning.
 * The call's saving comes from the fastest later case that differs only in tuning. */
static void find_saving(recorded_call *call, const timed_case *own, const timed_case *end) {
    while (own < end && !is_recorded_call(call, own->what))
        own++;
    if (own == end || !own->count) return;
    AUTO_FREE double *own_logs = log_times(own);
    call->replayed_seconds = exp(median_of(own_logs, own->count));
    call->saved_seconds = 0;
    for (const timed_case *other = own + 1; other < end; other++) {
        const size_t rounds = other->count < own->count ? other->count : own->count;
        if (rounds < COMPARISON_LEAST_REPETITIONS ||
            compare_ignoring(own->what, other->what, TAG_TUNING) != 0 ||
            ran_alike(&own->samples->tuning, &other->samples->tuning))
            continue;
        AUTO_FREE double *logs = log_times(other);
        const estimate change = paired_difference(logs, own_logs, rounds);
        if (confirm_change(change, TIE_MARGIN) == FASTER)
            call->saved_seconds =
                fmax(call->saved_seconds, call->replayed_seconds * (1 - exp(change.value)));
    }
}

void sweep_find_savings(workload *job, const timed_case *cases, size_t count) {
    FOR_EACH (call, job->calls, job->count)
        if (call->stand_in == call) find_saving(call, cases, cases + count);
}
