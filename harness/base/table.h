/* Prints every table: row by row in columns of known width, or as a grid that fits the terminal. */
#ifndef HARNESS_BASE_TABLE_H
#define HARNESS_BASE_TABLE_H

#include <stdio.h>

#include "base/base.h"

enum { TABLE_COLUMNS = 100 };

/* In characters, not bytes. */
int text_width(const char *text);

/* Breaks lines at spaces, and indents each. */
void print_wrapped(FILE *out, int indent, const char *text);

/* ---- Row by row ---- */

typedef enum alignment { ALIGN_RIGHT, ALIGN_LEFT, ALIGN_HIDDEN } alignment;

/* A list of these ends with a zero one. */
typedef struct table_column {
    const char *title;
    int gap;   /* spaces before it */
    int width; /* a longer cell pushes the rest of its row to the right */
    alignment align;
} table_column;

typedef struct text_table {
    FILE *out;
    const table_column *columns;
    bool markdown;
} text_table;

/* Prints the titles. */
text_table table_start(FILE *out, const table_column *columns);
text_table table_start_markdown(FILE *out, const table_column *columns);

/* Tabs separate the cells. Those at the end may be left out. */
PRINTF_LIKE(2) void table_add_row(const text_table *t, const char *format, ...);

/* ---- Column by column ---- */

typedef enum column_role {
    COLUMN_KEY,      /* names the row; keys come first */
    COLUMN_NUMBER,   /* aligned to the right */
    COLUMN_OPTIONAL, /* a number that is left out when room is short */
    COLUMN_PAIRED,   /* a number that stays in one block with the next column */
    COLUMN_TEXT,
} column_role;

typedef struct grid {
    size_t rows;
    struct grid_column *columns;
    size_t count;
    bool is_wide; /* Each row stays on one line, however long that is. */
} grid;

/* Returns the column's cells, one per row, to be set to text that the grid then owns. */
PRINTF_LIKE(3) char **grid_add(grid *g, column_role role, const char *title_format, ...);

/* Blank columns are left out. Those that do not fit follow in another block, after the keys, for
 * the rows that have something there. */
void grid_print_and_free(FILE *out, grid *g);

#endif
