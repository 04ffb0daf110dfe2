#include "commands/sweep/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

enum { BAR_COLUMNS = 20 };

progress progress_start(void) {
    const char *terminal = getenv("TERM");
    const double now = now_seconds();
    const bool is_dumb = terminal && !strcmp(terminal, "dumb");
    return (progress){isatty(STDERR_FILENO) && !is_dumb, now, now, 0};
}

void progress_update(progress *bar, double seconds_left) {
    const double now = now_seconds(), elapsed = now - bar->start_seconds;
    const double pause_seconds = bar->on_terminal ? 0.1 : 10 + elapsed / 20;
    if (now - bar->shown_seconds < pause_seconds) return;
    bar->shown_seconds = now;

    if (seconds_left < 1) seconds_left = 1;
    const double share = bar->share = fmax(bar->share, elapsed / (elapsed + seconds_left));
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

void progress_end(const progress *bar) {
    if (bar->on_terminal) fputs("\033[K", stderr); /* erases the bar */
}
