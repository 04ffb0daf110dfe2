/* Shows progress on stderr: as a bar on a terminal, and otherwise as a plain line now and then. */
#ifndef HARNESS_COMMANDS_SWEEP_PROGRESS_H
#define HARNESS_COMMANDS_SWEEP_PROGRESS_H

#include <stdbool.h>

typedef struct progress {
    bool on_terminal;
    double start_seconds;
    double shown_seconds; /* when progress was last printed */
    double share;         /* what was printed then, from 0 to 1 */
} progress;

progress progress_start(void);

/* Shows the progress, which never goes back, even if the time that is left grows. It limits how
 * often it prints, so it may be called at any rate. */
void progress_update(progress *bar, double seconds_left);

void progress_end(const progress *bar);

#endif
