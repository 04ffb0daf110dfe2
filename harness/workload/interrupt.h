/* SIGINT and SIGTERM ask for an orderly end, after the repetition in hand. */
#ifndef HARNESS_WORKLOAD_INTERRUPT_H
#define HARNESS_WORKLOAD_INTERRUPT_H

#include <stdbool.h>

/* A second signal, a second or more after the first, ends the program at once. */
void catch_interrupts(void);

/* Whether SIGTERM, rather than Ctrl-C, has arrived. */
bool is_terminated(void);

#endif
