/* Prepares a result's rows for the tables: finds their baselines, figures and labels. */
#ifndef HARNESS_COMMANDS_SHOW_TABLE_ROWS_H
#define HARNESS_COMMANDS_SHOW_TABLE_ROWS_H

#include "results/best.h"
#include "results/representatives.h"

typedef struct table_row {
    const result_row *result;
    bench_case what;     /* the row's case, normalized; default_case if its name cannot be parsed */
    json_object *fields; /* maps axis name to value, even for axes that qcoll does not know */
    double seconds;      /* NaN for a row without a time, which no table shows */
    figures measured;
    bool missed_profile;
    /* The comparison of this row with each baseline, or NULL where that baseline has no time. */
    const row_pair *against[IMPL_COUNT];
    /* For a `--sum per-host` row, the comparison with its `--sum exact` row, if any. Else NULL. */
    const row_pair *against_exact;
} table_row;

typedef struct row_index {
    result_file *file;
    table_row *rows; /* one for each row of the file, in the same order */
    comparison against[IMPL_COUNT], against_exact;
} row_index;

/* Builds a table_row, leaving `against` and `against_exact` empty. Release its `fields` with
 * json_object_put(). */
table_row table_row_of(const result_file *file, const result_row *result);

row_index row_index_create(result_file *file);
void row_index_free(row_index *index);

table_row *row_index_find(const row_index *index, const result_row *result);

/* Returns true if this program knows the row's implementation, and false for another program's. */
bool table_row_has_our_impl(const table_row *row);

/* Returns the row's value on an axis as a table shows it, such as "64K", or "-" if it has none. The
 * caller frees the text. */
char *table_row_label(const table_row *row, const char *name);

/* Adds the keys of a row's `fields` to those of `seen`. */
void collect_axis_names(json_object *seen, json_object *fields);

/* Fails, naming `file`, if `seen` holds too many axis names. There is a limit because each axis
 * adds a column to every row. */
bool check_axis_count(json_object *seen, const result_file *file, problem *why);

/* Lists the keys of `seen`: first qcoll's axes in their usual order, and then the others as they
 * came. The caller frees the list. */
text_list sort_axis_names(json_object *seen);

typedef struct row_list {
    const char *title;
    const table_row **rows;
    size_t count;
    /* The remaining fields describe all rows of the config file's section that `rows` come from,
     * even if `rows` are only some of them. `axes` has the names of the section's axes. */
    text_list axes;
    bool lists_impl[IMPL_COUNT]; /* whether the section has rows of each implementation */
    const standing *standings;   /* each row's ranking, indexed like the result file's rows */
} row_list;

/* Returns the names of the rows' axes. The caller frees the list. */
text_list row_list_axes(const row_list *list);

/* Returns true if the axis is needed to tell the rows apart. */
bool row_list_varies(const row_list *list, const char *name);

/* Hands the rows to `print` in parts of one op each. If the axes that tell a part's rows apart
 * would take more than `room` characters of a line, the part is split further. */
void row_list_split(row_list list, int room, void (*print)(void *context, const row_list *part),
                    void *context);

#endif
