/* Prints one table. What its rows share goes into the heading, and what differs into columns. */
#ifndef HARNESS_COMMANDS_SHOW_TABLE_COLUMNS_H
#define HARNESS_COMMANDS_SHOW_TABLE_COLUMNS_H

#include "commands/show/table_rows.h"

/* The output stream, and a record of what the legend must explain about the tables so far. */
typedef struct table_printer {
    FILE *out;
    bool is_wide; /* Tables keep all their columns, however long their lines get. */
    row_index index;

    bool has_ratios, has_best, has_metric[METRIC_COUNT];
    text_list left_out; /* the titles of the columns that did not fit */
} table_printer;

void print_table(table_printer *p, const row_list *list);

/* ---- Helpers that answer.c also uses, for its table of best settings ---- */

void print_heading(FILE *out, const row_list *list);

/* Adds a column for each axis that tells the rows apart. */
void add_keys(grid *g, const row_list *list);

/* Returns the value that was used in place of a word such as `auto` or `dynamic`. Returns NULL if
 * the row set the value explicitly, or if only one value was possible. The caller frees the text
 * that each of these three functions returns. */
char *resolved_label(const table_row *row, axis which);
char *time_cell(double seconds);
char *speed_up_cell(const row_pair *pair);

#endif
