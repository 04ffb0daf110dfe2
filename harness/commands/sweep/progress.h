/* Shows progress on stderr: as a bar on a terminal, and otherwise as a plain line now and then. */
#ifndef HARNESS_COMMANDS_SWEEP_PROGRESS_H
#define HARNESS_COMMANDS_SWEEP_PROGRESS_H

#include <stdbool.h>

typedef struct progress {
    bool on_terminal;
    double start_seconds;
    double shown_seconds; /* when progress was last printed */
    double share;         /* the fraction done that was last printed, from 0 to 1 */
} progress;

progress progress_start(void);

/* Shows the progress. The percentage never falls, even if `seconds_left` grows. The function limits
 * how often it prints, so it may be called at any rate. */
void progress_update(progress *bar, double seconds_left);

void progress_end(const progress *bar);

#endif
