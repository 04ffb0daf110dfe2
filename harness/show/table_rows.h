/* The cases that ran, with their baselines, and the rows of one table. */
#ifndef HARNESS_SWEEP_TABLE_ROWS_H
#define HARNESS_SWEEP_TABLE_ROWS_H

#include "results/representatives.h"
#include "sweep/sweep.h"

typedef struct table_row {
    const bench_case *what;
    const result_row *result; /* as `compare` reads it */
    const sample *last;       /* for what the file does not hold */
    double seconds;
    double spread; /* the repetitions' deviation over their median; negative if there is but one */
    bool missed_profile;
    bool may_want_other_workers;         /* another count is faster, and not known to be the same */
    const row_pair *against[IMPL_COUNT]; /* NULL where it has no such baseline */
} table_row;

/* Every case that ran, in the order of case_compare(). */
typedef struct row_index {
    table_row *rows;
    size_t count;
    result_file file;
    comparison against[IMPL_COUNT];
} row_index;

row_index row_index_create(const sweep_result *result);
void row_index_free(row_index *index);

/* NULL if no such case ran. */
table_row *row_index_find(const row_index *index, const bench_case *c);
table_row *row_index_find_result(const row_index *index, const result_row *result);

typedef struct row_list {
    const char *title;
    const table_row **rows;
    size_t count;
    bool lists_impl[IMPL_COUNT]; /* in its config section */
} row_list;

/* Whether the rows that have the axis differ on it. */
bool row_list_varies(const row_list *list, axis which);

/* Prints the heading and the columns. */
void row_list_print(FILE *out, const row_list *list, const row_index *index);

#endif
