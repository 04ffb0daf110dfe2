/* Prints text tables, in two ways. A text_table has fixed column widths, and is printed row by row.
 * A grid is filled column by column, and gets its widths from its cells. */
#ifndef HARNESS_BASE_TABLE_H
#define HARNESS_BASE_TABLE_H

#include <stdio.h>

#include "base/words.h"

enum { TABLE_COLUMNS = 100 };

/* Returns the width of UTF-8 text in characters. */
int text_width(const char *text);

/* Prints text with an indent, breaking its lines at spaces to fit TABLE_COLUMNS. */
void print_wrapped(FILE *out, int indent, const char *text);

/* ---- Row by row ---- */

typedef enum alignment { ALIGN_RIGHT, ALIGN_LEFT, ALIGN_HIDDEN } alignment;

/* One column of a table. An array of columns ends with {0}. */
typedef struct table_column {
    const char *title;
    int gap;   /* spaces before the column */
    int width; /* in characters; a longer cell pushes the rest of its row to the right */
    alignment align;
} table_column;

typedef struct text_table {
    FILE *out;
    const table_column *columns;
    bool markdown;
} text_table;

/* These two functions start a table by printing its column titles. */
text_table table_start(FILE *out, const table_column *columns);
text_table table_start_markdown(FILE *out, const table_column *columns);

/* Prints a row. Tabs in the text separate the cells, and the last cells may be left out. */
PRINTF_LIKE(2) void table_add_row(const text_table *t, const char *format, ...);

/* ---- Column by column ---- */

typedef enum column_role {
    COLUMN_KEY,      /* identifies the row; key columns come before the others */
    COLUMN_NUMBER,   /* aligned to the right */
    COLUMN_OPTIONAL, /* a number that grid_fit() drops first if the grid is too wide */
    COLUMN_TEXT,
} column_role;

typedef struct grid {
    size_t rows;
    struct grid_column *columns;
    size_t count;
} grid;

/* Adds a column, and returns its array of cells, one per row. Set each cell to allocated text,
 * which the grid frees, or leave it NULL for a blank. */
PRINTF_LIKE(3) char **grid_add(grid *g, column_role role, const char *title_format, ...);

/* Stops grid_fit() from dropping the most recently added column. Key columns are never dropped. */
void grid_keep_last(grid *g);

/* Drops columns if the grid is wider than TABLE_COLUMNS characters: first all COLUMN_OPTIONAL ones,
 * and then others from the right until it fits. Adds the dropped titles to `left_out`, without
 * duplicates. */
void grid_fit(grid *g, text_list *left_out);

/* Returns whether a column with this title will be printed. */
bool grid_shows(const grid *g, const char *title);

/* Prints the grid without its blank columns. */
void grid_print_and_free(FILE *out, grid *g);

#endif
