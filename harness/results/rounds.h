/* A sweep times every row once per round, so what slows a whole round is the machine's doing. */
#ifndef HARNESS_RESULTS_ROUNDS_H
#define HARNESS_RESULTS_ROUNDS_H

#include "results/result_reader.h"

/* A row that has a time in every round, and the log time to hold those against. */
typedef struct witness {
    const double *log_seconds;
    double usual;
} witness;

/* By round, the median of how far the witnesses are from their usual times; 0 if there are none.
 * The caller frees it. */
double *rounds_effects(const witness *witnesses, size_t count, size_t rounds);

/* 0 for too few to learn from, or for a file that qcoll did not write. */
size_t rounds_in(const result_file *file);

/* The variance, in log time, of the machine's speed from round to round. 0 where it cannot be
 * told. */
double rounds_wander(const result_file *file);

/* Takes that out of each row's spread. The rows' typical times stay as they are. */
void rounds_level(result_file *file);

#endif
