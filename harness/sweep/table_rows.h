/* Cases summed up over their repetitions, and gathered into the rows of one table. */
#ifndef HARNESS_SWEEP_TABLE_ROWS_H
#define HARNESS_SWEEP_TABLE_ROWS_H

#include "sweep/table.h"

typedef struct table_row {
    const bench_case *what;
    sample typical; /* the last repetition, with the median of each time and the worst faults */
    double spread;  /* the repetitions' deviation over their median; negative if there is but one */
    bool missed_profile;
    const struct table_row *baselines[IMPL_COUNT];
} table_row;

/* Every case that ran, in the order of case_compare(). */
typedef struct row_index {
    table_row *rows;
    size_t count;
} row_index;

row_index row_index_create(const sweep_result *result);

/* NULL if no such case ran. */
const table_row *row_index_find(const row_index *index, const bench_case *c);

typedef struct row_group {
    const char *title;
    const table_row **rows;
    size_t count;
    bool lists_impl[IMPL_COUNT]; /* in its config section */
} row_group;

/* Whether the rows that have the axis differ on it. */
bool group_varies(const row_group *group, axis which);

/* Prints the heading and the columns. */
void group_print(FILE *out, const row_group *group, const row_index *index);

#endif
