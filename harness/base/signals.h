/* Sets how the program reacts to signals. */
#ifndef HARNESS_BASE_SIGNALS_H
#define HARNESS_BASE_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>

/* Makes a write to a closed pipe, to a closed standard stream or past `ulimit -f` fail with an
 * error, and not kill the program, so that it can still save its work. */
void survive_lost_output(void);
bool a_reader_has_gone(void);

/* After catch_interrupts(), Ctrl-C, SIGTERM and a hang-up only set is_interrupted(), and are
 * forwarded to the child that pass_interrupts_to() names. Another Ctrl-C or SIGTERM, at least a
 * second later, ends the program at once. */
void catch_interrupts(void);
void pass_interrupts_to(pid_t child);

bool is_interrupted(void);

/* Returns whether the last interrupt was a SIGTERM. */
bool is_terminated(void);

#endif
