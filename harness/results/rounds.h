/* A sweep times every row once per round, so what slows a whole round is the machine's doing. */
#ifndef HARNESS_RESULTS_ROUNDS_H
#define HARNESS_RESULTS_ROUNDS_H

#include "results/comparison.h"

/* Returns the variance, in log time, of the machine's speed from round to round, or 0 where it
 * cannot be told. Sets each row's levelled_time: its typical time, with that taken out of its
 * error. */
double rounds_level(result_file *file);

/* A shared host has periods in which all code runs much slower, such as while another guest has the
 * core's other hyperthread. This keeps the rounds of the old and the new file in which the machine
 * was about as fast, if there are enough, and takes what is left of its wandering out of each row.
 * Only the controls choose, so a row's own slow repetitions still count. It warns if any go. */
void rounds_select(comparison *result, result_file files[2]);

#endif
