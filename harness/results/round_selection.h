/* A shared host has periods in which all code runs much slower, such as while another guest has the
 * core's other hyperthread. The controls tell how slow the machine was in each round, so two runs
 * can be compared on the rounds in which it was equally fast. */
#ifndef HARNESS_RESULTS_ROUND_SELECTION_H
#define HARNESS_RESULTS_ROUND_SELECTION_H

#include "results/comparison.h"

typedef struct kept_rounds {
    size_t kept, all;
} kept_rounds;

/* Keeps the rounds of the old and the new file in which the machine was about as fast, if there are
 * enough, and takes what is left of its wandering out of each row. Only the controls choose, so a
 * row's own slow repetitions still count. */
void select_rounds(const comparison *result, result_file files[2], kept_rounds rounds[2]);

#endif
