/* The rows of a result with their baselines, and the rows of one table. */
#ifndef HARNESS_COMMANDS_SHOW_TABLE_ROWS_H
#define HARNESS_COMMANDS_SHOW_TABLE_ROWS_H

#include <stdio.h>

#include "results/representatives.h"

typedef struct table_row {
    const result_row *result;
    bench_case what;     /* normalized; all defaults for a name that is not in qcoll's form */
    json_object *fields; /* its axes by name, those that qcoll does not know included */
    double seconds;      /* NaN if it has no time, and then it is in no table */
    figures measured;
    bool has_enough_cores; /* More workers gain nothing, even with another tuning. */
    bool missed_profile;
    const row_pair *against[IMPL_COUNT]; /* NULL where it has no such baseline */
    const row_pair *against_exact;       /* of a per-host sum; likewise */
} table_row;

typedef struct row_index {
    result_file *file;
    table_row *rows; /* one for each of the file's */
    comparison against[IMPL_COUNT], against_exact;
} row_index;

row_index row_index_create(result_file *file);
void row_index_free(row_index *index);

table_row *row_index_find(const row_index *index, const result_row *result);

/* Whether its impl is a row of `impls`, and not another program. */
bool table_row_has_our_impl(const table_row *row);

/* Its value on an axis, or NULL. */
const char *table_row_value(const table_row *row, const char *name);

/* The same for people to read, or "-". The caller frees it. */
char *table_row_label(const table_row *row, const char *name);

/* Adds the keys of a row's `fields` to those of `seen`. */
void collect_axis_names(json_object *seen, json_object *fields);

/* Lists the keys of `seen`: first qcoll's axes in their usual order, and then the others as they
 * came. The caller frees the list. */
text_list sort_axis_names(json_object *seen);

typedef struct row_list {
    const char *title;
    const table_row **rows;
    size_t count;
    text_list axes;              /* the names of those that its section's rows have */
    bool lists_impl[IMPL_COUNT]; /* in its config section */
} row_list;

/* Whether it takes the axis to tell the rows apart. */
bool row_list_varies(const row_list *list, const char *name);

/* Prints the heading and the columns. Returns whether there is a ratio among them. */
bool row_list_print(FILE *out, const row_list *list, const row_index *index);

#endif
