/* The timed loop of one rank. */
#ifndef HARNESS_RUNNER_BATCH_H
#define HARNESS_RUNNER_BATCH_H

#include "runner/rank.h"

/* Carries out ORDER_TIME, ORDER_SINGLES or ORDER_PHASES. `timing` starts at zero. */
bool time_batch(rank *self, const order *task, timing_report *timing, problem *why);

#endif
