/* For `--workload`, which replays the calls recorded from an application: works out how much time
 * each call would save with the best tuning that the sweep tried. */
#include <math.h>

#include "cases/axes.h"
#include "commands/sweep/sweep.h"
#include "results/best.h"

static bench_case case_of(const result_row *row) {
    bench_case c = row->axes->values;
    case_normalize(&c);
    return c;
}

static bool ran_alike(const result_row *a, const result_row *b) {
    return a->resolved && b->resolved && !case_compare(&a->resolved->values, &b->resolved->values);
}

/* Sets the call's `replayed_seconds` from the first row that matches the call. That row has the
 * application's own tuning. Sets `saved_seconds` to the most time that a later row saves, among
 * those that differ only in tuning and are clearly faster. */
static void find_saving(recorded_call *call, const result_row *own, const result_row *end) {
    bench_case c;
    for (;; own++) {
        if (own == end || !own->axes) return;
        c = case_of(own);
        if (is_recorded_call(call, &c)) break;
    }
    if (!own->count) return;
    call->replayed_seconds = exp(median_of(own->log_seconds, own->count));
    call->saved_seconds = 0;
    for (const result_row *other = own + 1; other < end; other++) {
        const size_t rounds = other->count < own->count ? other->count : own->count;
        if (rounds < COMPARISON_LEAST_REPETITIONS || !other->axes || ran_alike(own, other) ||
            compare_ignoring(&own->axes->values, &other->axes->values, TAG_TUNING) != 0)
            continue;
        const estimate change = paired_difference(other->log_seconds, own->log_seconds, rounds);
        if (confirm_change(change, TIE_MARGIN) == FASTER)
            call->saved_seconds =
                fmax(call->saved_seconds, call->replayed_seconds * (1 - exp(change.value)));
    }
}

void sweep_find_savings(workload *job, const result_file *file) {
    FOR_EACH (call, job->calls, file->count ? job->count : 0)
        if (call->stand_in == call) find_saving(call, file->rows, file->rows + file->count);
}
