/* Each round times every case once, in a new order. A slow period of the host then costs many cases
 * one repetition each, and a sweep that is cut short has about as many of each. */

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/units.h"
#include "commands/sweep/sweep.h"
#include "platform/random.h"

enum { BAR_COLUMNS = 20 };

/* Progress goes to stderr: as a bar on a terminal, and otherwise as a plain line now and then. */
typedef struct progress {
    bool on_terminal;
    double start_seconds;
    double shown_seconds; /* when progress was last printed */
} progress;

static progress progress_start(void) {
    const char *terminal = getenv("TERM");
    const double now = now_seconds();
    const bool is_dumb = terminal && !strcmp(terminal, "dumb");
    return (progress){isatty(STDERR_FILENO) && !is_dumb, now, now};
}

/* Shows the progress. It limits how often it prints, so it may be called at any rate. */
static void progress_update(progress *bar, double seconds_left) {
    const double now = now_seconds(), elapsed = now - bar->start_seconds;
    const double pause_seconds = bar->on_terminal ? 0.1 : 10 + elapsed / 20;
    if (now - bar->shown_seconds < pause_seconds) return;
    bar->shown_seconds = now;

    if (seconds_left < 1) seconds_left = 1;
    const double share = elapsed / (elapsed + seconds_left);
    const short_text left = show_duration(seconds_left);
    if (!bar->on_terminal) {
        say("%d%% done, about %s left", (int)(100 * share), left.text);
        return;
    }
    char filled[BAR_COLUMNS + 1] = "";
    memset(filled, '#', (size_t)(share * BAR_COLUMNS));
    /* The cursor returns to the margin, so that a warning overwrites the bar. */
    fprintf(stderr, "[%-*s] %2d%%  %s left\033[K\r", BAR_COLUMNS, filled, (int)(100 * share),
            left.text);
}

static sweep_end time_once(runner *r, const request *asked, timed_case *timed, problem *why) {
    if (is_interrupted()) return SWEEP_INTERRUPTED;
    if (timed->failure) return SWEEP_COMPLETE;
    if (runner_measure(r, timed->what, asked->min_time_seconds, &timed->samples[timed->count],
                       why)) {
        timed->count++;
        return SWEEP_COMPLETE;
    }
    if (is_interrupted()) return SWEEP_INTERRUPTED;
    timed->failure = text_printf("%s", why->text);
    return impls[timed->what->impl].is_contained ? SWEEP_COMPLETE : SWEEP_FAILED;
}

sweep_end sweep_time(runner *r, const request *asked, timed_case *cases, size_t count,
                     problem *why) {
    /* For the progress bar, a case's duration is a guess until the case has run once. */
    AUTO_FREE double *case_seconds = allocate(count, sizeof *case_seconds);
    double round_seconds = 0;
    for (size_t i = 0; i < count; i++) {
        case_seconds[i] = case_repetition_seconds(cases[i].what, asked->min_time_seconds);
        round_seconds += case_seconds[i];
    }

    AUTO_FREE size_t *order = allocate(count, sizeof *order);
    uint64_t random_state = (uint64_t)asked->seed;
    progress bar = progress_start();
    sweep_end end = SWEEP_COMPLETE;
    for (int64_t rounds_left = asked->repetitions; end == SWEEP_COMPLETE && rounds_left--;) {
        qc_random_order(&random_state, order, count);
        double round_left_seconds = round_seconds;
        for (size_t i = 0; end == SWEEP_COMPLETE && i < count; i++) {
            progress_update(&bar, round_left_seconds + round_seconds * (double)rounds_left);
            const double start = now_seconds();
            end = time_once(r, asked, &cases[order[i]], why);
            const double seconds = cases[order[i]].failure ? 0 : now_seconds() - start;
            round_left_seconds -= case_seconds[order[i]];
            round_seconds += seconds - case_seconds[order[i]];
            case_seconds[order[i]] = seconds;
        }
    }
    if (bar.on_terminal) fputs("\033[K", stderr); /* erases the bar */
    return end;
}
