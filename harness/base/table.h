/* Columns of text that fit the terminal. */
#ifndef HARNESS_BASE_TABLE_H
#define HARNESS_BASE_TABLE_H

#include <stdio.h>

#include "base/base.h"

enum { TABLE_COLUMNS = 100 };

typedef enum column_role {
    COLUMN_KEY,      /* names the row; keys come first */
    COLUMN_NUMBER,   /* aligned to the right */
    COLUMN_OPTIONAL, /* a number that is left out when room is short */
    COLUMN_TEXT,
} column_role;

typedef struct column {
    column_role role;
    char **cells; /* the title, then one per row; NULL is blank */
    int width;
} column;

typedef struct grid {
    size_t rows;
    column *columns;
    size_t count;
} grid;

/* Returns the column's cells, one per row, to be set to text that the grid then owns. */
PRINTF_LIKE(3) char **grid_add(grid *g, column_role role, const char *title_format, ...);

/* Blank columns are left out. Those that do not fit follow in another block, after the keys. */
void grid_print_and_free(FILE *out, grid *g);

/* Breaks lines at spaces, and indents each. */
void print_wrapped(FILE *out, int indent, const char *text);

#endif
