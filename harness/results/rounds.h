/* A sweep times every row once per round, so what slows a whole round is the machine's doing. */
#ifndef HARNESS_RESULTS_ROUNDS_H
#define HARNESS_RESULTS_ROUNDS_H

#include "results/comparison.h"

/* Sets each row's levelled_time: its typical time, with an error that leaves out how the machine's
 * speed changed from round to round. Returns the variance of that speed in log time, or 0 if the
 * file does not show it. */
double rounds_level(result_file *file);

/* A shared host has spells in which all code runs much slower, as when another guest has the core's
 * other hyperthread. This keeps only the rounds of the old and the new file in which the machine
 * was about equally fast, if there are enough, and corrects each row for the changes of speed that
 * remain. The machine's speed is judged by the control rows alone, so a row's own slow repetitions
 * still count. It adds a warning if it drops any round. */
void rounds_select(comparison *result, result_file files[2]);

#endif
