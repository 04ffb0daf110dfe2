/* Finds steps, which are lasting changes in a row's time, in one host's results over time. */
#ifndef HARNESS_RESULTS_HISTORY_H
#define HARNESS_RESULTS_HISTORY_H

#include "results/collection.h"

typedef struct step {
    size_t run;       /* the index of the first run after the change */
    double log_ratio; /* log(time after / time before) */
} step;

/* Lists the steps of row number `row`, oldest first. `history` has one run (result file) for each
 * date. `rows` is how many rows the caller searches in all: the significance test gets stricter
 * with more rows, to keep false alarms rare. The caller frees the array. */
step *history_steps(run_list history, size_t row, size_t rows, size_t *count);

#endif
