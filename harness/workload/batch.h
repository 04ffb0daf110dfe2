/* The timed loop of one rank. */
#ifndef HARNESS_WORKLOAD_BATCH_H
#define HARNESS_WORKLOAD_BATCH_H

#include "workload/rank.h"

/* Carries out ORDER_TIME, ORDER_SINGLES or ORDER_PHASES. `timing` starts at zero. */
bool time_batch(rank *self, const order *task, timing_report *timing, problem *why);

#endif
