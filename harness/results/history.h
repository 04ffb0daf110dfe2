/* Finds steps, which are lasting changes in a row's time, in one host's results over time. */
#ifndef HARNESS_RESULTS_HISTORY_H
#define HARNESS_RESULTS_HISTORY_H

#include "results/collection.h"

typedef struct step {
    size_t run;       /* the index of the first run after the change */
    double log_ratio; /* log(time after / time before) */
} step;

/* Lists a row's steps in order. The caller frees the array. `rows` is the total number of rows that
 * the caller searches. The test gets stricter with more rows, to keep false alarms rare. */
step *history_steps(run_list history, size_t row, size_t rows, size_t *count);

#endif
