/* The one rule for the best of several settings, which the tables, `tune` and the report share. */
#ifndef HARNESS_RESULTS_BEST_H
#define HARNESS_RESULTS_BEST_H

#include <math.h>

#include "results/comparison.h"

/* Two times tie if their logarithms differ by no more than this. It is the change that `compare`
 * ignores by default. */
#define TIE_MARGIN log1p(COMPARISON_THRESHOLD)

/* One choice of settings for a piece of work. */
typedef struct contender {
    /* Only differences count, so any unit of time will do. It is NaN or infinite if the settings
     * were never timed. */
    double log_time;
    int cores;
    double departure; /* how far the settings are from the defaults, which have 0 */
    bool ties;        /* set by choose_best() */
} contender;

/* Returns the position of the best contender, or 0 if none has a time. All those within TIE_MARGIN
 * of the fastest tie. A tie goes to fewer cores, then to the smaller departure, then to the faster.
 * For example, 8 cores at 104 us beat 16 cores at 100 us, and 4 cores at 106 us do not. */
size_t choose_best(contender *contenders, size_t count);

#endif
