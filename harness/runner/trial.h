/* The trial that a contained kernel must pass before it is timed. */
#ifndef HARNESS_RUNNER_TRIAL_H
#define HARNESS_RUNNER_TRIAL_H

#include "runner/rank.h"

/* Calls the kernel of the rank's case between guard pages, on many lengths and on special values.
 * Wrong outputs go into `self->wrong_in_trial`. Fails if the kernel crashes, leaves its buffers or
 * changes the floating-point mode, and the process is then not to be trusted. */
bool try_kernel(rank *self, problem *why);

#endif
