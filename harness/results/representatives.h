/* A sweep may time one piece of work in many ways. One of those rows stands for the others. */
#ifndef HARNESS_RESULTS_REPRESENTATIVES_H
#define HARNESS_RESULTS_REPRESENTATIVES_H

#include "results/comparison.h"

typedef struct representatives {
    const result_row **rows; /* to choose from; not owned */
    size_t count;
    axis_set varying;    /* rows that differ only on these have one representative */
    json_object *by_key; /* to its position in `rows` */
} representatives;

/* Of each piece of work, the library's own tuning if that was measured, else the fastest. */
representatives representatives_of_tunings(const result_row **rows, size_t count);

void representatives_free(representatives *chosen);

bool is_representative(const representatives *chosen, const result_row *row);

/* Each representative with the representative of its baseline, where that is a fair pair. If the
 * two have the same tuning, ratio and verdict are those of `compare FILES --against impl=IMPL`. */
comparison compare_representatives(const representatives *chosen, result_file *files,
                                   size_t file_count, const char *impl);

/* Each of the rows with the fastest of those that differ from it on the axis alone. */
comparison compare_with_fastest(const result_row **rows, size_t count, axis which,
                                result_file *files, size_t file_count);

/* Likewise, with the one that has the fewest workers. */
comparison compare_with_fewest_workers(const result_row **rows, size_t count, result_file *file);

/* Leaves one row of each piece of work, and returns how many that is. It has the library's own
 * tuning unless that is slower than another, and the fewest workers that are as fast as any. */
size_t keep_best_settings(const result_row **rows, size_t count, result_file *file);

#endif
