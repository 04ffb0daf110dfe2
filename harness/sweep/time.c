/* Each round times every case once, in a new order. A slow period of the host then costs many cases
 * one repetition each, and a sweep that is cut short has about as many of each. */
#include <stdlib.h>

#include "base/progress.h"
#include "base/signals.h"
#include "platform/random.h"
#include "sweep/sweep.h"

/* The time that one round takes: as measured where a case has run, and else as guessed. */
typedef struct forecast {
    double *case_seconds;
    double round_seconds;
    double round_left_seconds;
} forecast;

static void note_duration(forecast *plan, size_t index, double seconds) {
    plan->round_left_seconds -= plan->case_seconds[index];
    plan->round_seconds += seconds - plan->case_seconds[index];
    plan->case_seconds[index] = seconds;
}

static sweep_end time_once(runner *r, const request *asked, timed_case *timed, problem *why) {
    if (is_interrupted()) return SWEEP_INTERRUPTED;
    if (runner_measure(r, timed->what, asked->min_time_seconds, &timed->samples[timed->count],
                       why)) {
        timed->count++;
        return SWEEP_COMPLETE;
    }
    if (is_interrupted()) return SWEEP_INTERRUPTED;
    timed->failure = why->text;
    return SWEEP_FAILED;
}

sweep_end sweep_time(runner *r, const request *asked, timed_case *cases, size_t count,
                     problem *why) {
    forecast plan = {.case_seconds = allocate(count, sizeof(double))};
    for (size_t i = 0; i < count; i++)
        note_duration(&plan, i, case_repetition_seconds(cases[i].what, asked->min_time_seconds));

    AUTO_FREE size_t *order = allocate(count, sizeof *order);
    uint64_t random_state = (uint64_t)asked->seed;
    progress bar = progress_start();
    sweep_end end = SWEEP_COMPLETE;
    for (int64_t rounds_left = asked->repetitions; end == SWEEP_COMPLETE && rounds_left--;) {
        qc_random_order(&random_state, order, count);
        plan.round_left_seconds = plan.round_seconds;
        for (size_t i = 0; end == SWEEP_COMPLETE && i < count; i++) {
            progress_update(&bar,
                            plan.round_left_seconds + plan.round_seconds * (double)rounds_left);
            const double start = now_seconds();
            end = time_once(r, asked, &cases[order[i]], why);
            note_duration(&plan, order[i], now_seconds() - start);
        }
    }
    progress_finish(&bar);
    free(plan.case_seconds);
    return end;
}
