/* This is the timed loop, which each rank runs with its own stopwatch. */
#ifndef HARNESS_RUNNER_BATCH_H
#define HARNESS_RUNNER_BATCH_H

#include "runner/rank.h"

/* Warms up and then times `task->calls` calls. `timing` must start as all zero. */
bool time_batch(rank *self, const rank_task *task, batch_times *timing, problem *why);

#endif
