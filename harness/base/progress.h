/* Shows progress on stderr: a bar on a terminal, and otherwise a plain line now and then. */
#ifndef HARNESS_BASE_PROGRESS_H
#define HARNESS_BASE_PROGRESS_H

#include <stdbool.h>

typedef struct progress {
    bool on_terminal;
    double start_seconds;
    double shown_seconds; /* when progress was last printed */
} progress;

progress progress_start(void);

/* Shows the progress. It limits how often it prints, so it may be called at any rate. */
void progress_update(progress *bar, double seconds_left);

/* Erases the bar. */
void progress_finish(const progress *bar);

#endif
