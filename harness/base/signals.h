/* What signals do to the program. */
#ifndef HARNESS_BASE_SIGNALS_H
#define HARNESS_BASE_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>

/* Makes a closed pipe, a closed standard stream and `ulimit -f` errors of the write in question, so
 * that the program lives to save its work. */
void survive_lost_output(void);
bool a_reader_has_gone(void);

/* From here on Ctrl-C, SIGTERM and a hang-up ask for an orderly end, and are passed on to any
 * `child`. A second of the first two, a second or more later, ends the program at once. */
void catch_interrupts(void);
void pass_interrupts_to(pid_t child);

bool is_interrupted(void);

/* Whether that was by SIGTERM. */
bool is_terminated(void);

#endif
