/* The timed loop of one rank. */
#ifndef HARNESS_RUNNER_BATCH_H
#define HARNESS_RUNNER_BATCH_H

#include "runner/rank.h"

/* Carries out TASK_TIME, TASK_SINGLES or TASK_PHASES. `timing` starts at zero. */
bool time_batch(rank *self, const rank_task *task, batch_times *timing, problem *why);

#endif
