/* Prints rows of results as CSV, with a column for each axis that any of them has. */
#ifndef HARNESS_COMMANDS_SHOW_CSV_H
#define HARNESS_COMMANDS_SHOW_CSV_H

#include "results/result_reader.h"

/* Holds the lines as text until all rows are added, since only then are the columns known. A result
 * file may be freed as soon as its rows are added. Start with a zeroed table. */
typedef struct csv_table {
    json_object *axis_names; /* its keys are the axis names seen so far */
    struct csv_line *lines;
    size_t count;
} csv_table;

/* Adds a row of `file`, timed or not. Fails if the rows name too many axes. */
bool csv_add_row(csv_table *table, const result_file *file, const result_row *row, problem *why);

void csv_print(FILE *out, const csv_table *table);
void csv_free(csv_table *table);

#endif
