/* Progress on stderr: a bar on a terminal, and otherwise a plain line now and then. */
#ifndef HARNESS_BASE_PROGRESS_H
#define HARNESS_BASE_PROGRESS_H

#include <stdbool.h>

typedef struct progress {
    bool on_terminal;
    double start_seconds;
    double shown_seconds; /* when it was last shown */
} progress;

progress progress_start(void);

/* May be called as often as one likes. */
void progress_update(progress *bar, double seconds_left);

/* Leaves the line empty. */
void progress_finish(const progress *bar);

#endif
