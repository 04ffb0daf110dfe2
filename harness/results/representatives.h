/* A sweep may time one piece of work with many tunings. Where a picture or a ratio has room for
 * only one of those rows, it shows their representative. */
#ifndef HARNESS_RESULTS_REPRESENTATIVES_H
#define HARNESS_RESULTS_REPRESENTATIVES_H

#include "results/comparison.h"

typedef struct representatives {
    const result_row **rows; /* The caller owns these rows, which are chosen from. */
    size_t count;
    axis_set varying;    /* Rows that differ only on these axes have one representative. */
    json_object *by_key; /* This maps a piece of work to its representative's place in `rows`. */
} representatives;

/* The representative is the row with the library's automatic tuning, since a user gets that without
 * asking. If no such row was timed, it is the fastest. */
representatives representatives_of_tunings(const result_row **rows, size_t count);

/* Counts the tuning axes on which the row leaves the library's automatic choice. Other
 * implementations make no such choice, so all their rows count 1. */
int tuning_departures(const result_row *row);

void representatives_free(representatives *chosen);

bool is_representative(const representatives *chosen, const result_row *row);

/* Pairs each representative with the representative of its baseline, where that pair is fair. If
 * both have the same tuning, ratio and verdict are those of `compare FILES --against impl=IMPL`. */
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

/* Among rows that differ only on the `varying` axes, pairs the others with the preferred one. */
comparison compare_with_preferred(const result_row **rows, size_t count, axis_set varying,
                                  preference *is_better, result_file *file);

#endif
