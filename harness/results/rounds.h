/* A sweep times every row once per round, so what slows a whole round is the machine's doing. */
#ifndef HARNESS_RESULTS_ROUNDS_H
#define HARNESS_RESULTS_ROUNDS_H

#include "results/result_reader.h"

/* A row used to estimate how slow each round was. */
typedef struct round_times {
    const double *log_seconds; /* by round */
    double usual;
} round_times;

/* By round, the median of how far the rows are from their usual times; 0 if there are none.
 * The caller frees it. */
double *rounds_effects(const round_times *rows, size_t count, size_t rounds);

/* The number of rounds; 0 for too few to learn from, or for a file that qcoll did not write. */
size_t rounds_in(const result_file *file);

/* The variance, in log time, of the machine's speed from round to round. 0 where it cannot be
 * told. */
double rounds_wander(const result_file *file);

/* Sets each row's levelled_time: its typical time, with that taken out of its error. */
void rounds_level(result_file *file);

#endif
