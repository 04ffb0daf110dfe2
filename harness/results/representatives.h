/* A sweep may time one piece of work with many tunings. A chart or a ratio often has room for only
 * one of those rows. The row chosen for that is called their representative. */
#ifndef HARNESS_RESULTS_REPRESENTATIVES_H
#define HARNESS_RESULTS_REPRESENTATIVES_H

#include "results/comparison.h"

typedef struct representatives {
    const result_row **rows; /* the rows to choose from, which the caller owns */
    size_t count;
    axis_set varying;    /* Rows that differ only on these axes have one representative. */
    json_object *by_key; /* maps a row_axes_key() to the representative's index in `rows` */
} representatives;

/* Picks one row from each set of rows that differ only in tuning. Prefers the row whose tuning is
 * all `auto`, since a user gets that by default. If there is none, picks the fastest. */
representatives representatives_of_tunings(const result_row **rows, size_t count);

/* Counts the row's tuning axes that are not at their default. Returns 1 for a row that does not
 * time qcoll's library, so that it never counts as automatically tuned. */
int tuning_departures(const result_row *row);

void representatives_free(representatives *chosen);

bool is_representative(const representatives *chosen, const result_row *row);

/* Compares each representative with its baseline: the representative that does the same work with
 * the implementation `impl`, such as "mpi". Rows with no baseline are left out. If both rows have
 * the same tuning, the ratio and verdict equal those of `qcoll compare FILES --against
 * impl=IMPL`. */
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

/* In each set of rows that differ only on `varying`, compares the row that `is_better` prefers with
 * each of the others. The preferred row is the `old` side of each pair. */
comparison compare_with_preferred(const result_row **rows, size_t count, axis_set varying,
                                  preference *is_better, result_file *file);

#endif
