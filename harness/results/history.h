/* Finds where the time of a row took a lasting step, in the results of one host. */
#ifndef HARNESS_RESULTS_HISTORY_H
#define HARNESS_RESULTS_HISTORY_H

#include "results/collection.h"

typedef struct step {
    size_t run;       /* the first run at the new level */
    double log_ratio; /* of the new level over the one before */
} step;

/* Lists a row's steps in order; the caller frees the array. `rows` is how many rows are searched in
 * all, so that more of them do not raise more false alarms. */
step *history_steps(run_list history, size_t row, size_t rows, size_t *count);

#endif
