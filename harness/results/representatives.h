/* A sweep may time one piece of work with many tunings. Where a picture or a ratio has room for
 * only one of those rows, it shows their representative. */
#ifndef HARNESS_RESULTS_REPRESENTATIVES_H
#define HARNESS_RESULTS_REPRESENTATIVES_H

#include "results/comparison.h"

typedef struct representatives {
    const result_row **rows; /* the rows to choose from, which the caller owns */
    size_t count;
    axis_set varying;    /* Rows that differ only on these axes have one representative. */
    json_object *by_key; /* This maps a piece of work to its representative's place in `rows`. */
} representatives;

/* Picks one row from each set that differs only in tuning: the one with the automatic tuning, which
 * a user gets without asking, or the fastest if that was not timed. */
representatives representatives_of_tunings(const result_row **rows, size_t count);

/* Counts the tuning axes that the row sets to other than their default. A row that does not time
 * qcoll's library has no automatic tuning, and always counts 1. */
int tuning_departures(const result_row *row);

void representatives_free(representatives *chosen);

bool is_representative(const representatives *chosen, const result_row *row);

/* Compares each chosen row with the chosen row of `impl` that does the same job, if any. If both
 * have the same tuning, ratio and verdict are those of `compare FILES --against impl=IMPL`. */
comparison compare_representatives(const representatives *chosen, result_file *files,
                                   size_t file_count, const char *impl);

static inline axis_set only_axis(axis which) {
    axis_set set = {0};
    set.has[which] = true;
    return set;
}

/* Returns whether `row` is to be preferred to `other`. */
typedef bool preference(const result_row *row, const result_row *other);

bool is_faster(const result_row *row, const result_row *other);

/* In each set of rows that differ only on `varying`, compares the best with each of the others. */
comparison compare_with_preferred(const result_row **rows, size_t count, axis_set varying,
                                  preference *is_better, result_file *file);

#endif
