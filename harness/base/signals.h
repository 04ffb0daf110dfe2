/* Sets how the program reacts to signals. */
#ifndef HARNESS_BASE_SIGNALS_H
#define HARNESS_BASE_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>

/* Keeps the program alive when a write fails, so that it can still save its results. After this
 * call, writing to a closed pipe, to a closed standard stream or past `ulimit -f` only returns an
 * error. */
void survive_lost_output(void);
bool a_reader_has_gone(void);

/* Makes Ctrl-C, SIGTERM and SIGHUP set is_interrupted() instead of ending the program. These
 * signals are also forwarded to the child process given to pass_interrupts_to(). A second Ctrl-C or
 * SIGTERM, at least a second after the first, does end the program. */
void catch_interrupts(void);
void pass_interrupts_to(pid_t child);

bool is_interrupted(void);

/* Returns whether the last interrupt was a SIGTERM. */
bool is_terminated(void);

#endif
