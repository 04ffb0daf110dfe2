#include "base/table.h"

#include <stdlib.h>
#include <string.h>

int text_width(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

void print_wrapped(FILE *out, int indent, const char *text) {
    const size_t room = (size_t)(TABLE_COLUMNS - indent);
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        size_t length = strnlen(text, room + 1);
        if (length > room) {
            const char *space = memrchr(text, ' ', length);
            length = space ? (size_t)(space - text) : room;
        }
        fprintf(out, "%*s%.*s\n", indent, "", (int)length, text);
        text += length;
    }
}

/* ---- Row by row ---- */

typedef struct line {
    text_table t;
    int blanks; /* spaces not yet printed, so that no line ends in spaces */
} line;

/* Prints one cell, which is blank if `text` is NULL. */
static void print_cell(line *l, const table_column *c, const char *text) {
    if (c->align == ALIGN_HIDDEN) return;
    if (!text) text = "";
    if (l->t.markdown) {
        fprintf(l->t.out, "| %s ", text);
        return;
    }
    const int spare = c->width > text_width(text) ? c->width - text_width(text) : 0;
    l->blanks += c->gap + (c->align == ALIGN_RIGHT ? spare : 0);
    if (*text) {
        fprintf(l->t.out, "%*s%s", l->blanks, "", text);
        l->blanks = 0;
    }
    if (c->align == ALIGN_LEFT) l->blanks += spare;
}

static void end_line(const line *l) {
    fputs(l->t.markdown ? "|\n" : "\n", l->t.out);
}

static text_table print_titles(text_table t) {
    line l = {.t = t};
    for (const table_column *c = t.columns; c->title; c++)
        print_cell(&l, c, c->title);
    end_line(&l);
    return t;
}

text_table table_start(FILE *out, const table_column *columns) {
    return print_titles((text_table){out, columns, .markdown = false});
}

text_table table_start_markdown(FILE *out, const table_column *columns) {
    const text_table t = print_titles((text_table){out, columns, .markdown = true});
    for (const table_column *c = columns; c->title; c++)
        if (c->align != ALIGN_HIDDEN) fputs(c->align == ALIGN_RIGHT ? "|--:" : "|---", out);
    fputs("|\n", out);
    return t;
}

void table_add_row(const text_table *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *cells = text_vprintf(format, arguments);
    va_end(arguments);

    char *rest = cells;
    line l = {.t = *t};
    for (const table_column *c = t->columns; c->title; c++)
        print_cell(&l, c, strsep(&rest, "\t"));
    end_line(&l);
}

/* ---- Column by column ---- */

enum { GRID_GAP = 2 };

typedef struct grid_column {
    column_role role;
    char **cells; /* the title, then one per row; NULL is blank */
    bool is_kept, is_left_out;
} grid_column;

char **grid_add(grid *g, column_role role, const char *title_format, ...) {
    char **cells = allocate(g->rows + 1, sizeof *cells);
    va_list arguments;
    va_start(arguments, title_format);
    cells[0] = text_vprintf(title_format, arguments);
    va_end(arguments);
    APPEND(g->columns, g->count) = (grid_column){role, cells, .is_kept = role == COLUMN_KEY};
    return cells + 1;
}

void grid_keep_last(grid *g) {
    g->columns[g->count - 1].is_kept = true;
}

/* Returns a column's width, including the gap before it, or 0 if it will not be printed. */
static int measure(const grid_column *c, size_t rows) {
    int width = 0;
    for (size_t row = 1; !c->is_left_out && row <= rows; row++)
        if (c->cells[row] && text_width(c->cells[row]) > width) width = text_width(c->cells[row]);
    if (!width) return 0;
    return GRID_GAP + (text_width(c->cells[0]) > width ? text_width(c->cells[0]) : width);
}

/* Drops the column, unless it is marked `is_kept`, and adds its title to `titles`. Returns the
 * width saved. */
static int leave_out(grid_column *c, size_t rows, text_list *titles) {
    const int width = c->is_kept ? 0 : measure(c, rows);
    c->is_left_out |= width > 0;
    if (width && !text_list_has(titles, c->cells[0])) text_list_add(titles, "%s", c->cells[0]);
    return width;
}

void grid_fit(grid *g, text_list *left_out) {
    int width = 0;
    FOR_EACH (c, g->columns, g->count)
        width += measure(c, g->rows);
    if (width <= TABLE_COLUMNS) return;
    FOR_EACH (c, g->columns, g->count)
        if (c->role == COLUMN_OPTIONAL) width -= leave_out(c, g->rows, left_out);
    for (size_t i = g->count; i-- && width > TABLE_COLUMNS;)
        width -= leave_out(&g->columns[i], g->rows, left_out);
}

bool grid_shows(const grid *g, const char *title) {
    FOR_EACH (c, g->columns, g->count)
        if (!strcmp(c->cells[0], title) && measure(c, g->rows)) return true;
    return false;
}

void grid_print_and_free(FILE *out, grid *g) {
    AUTO_FREE table_column *fitted = allocate(g->count, sizeof *fitted);
    for (size_t i = 0; i < g->count; i++) {
        const int width = measure(&g->columns[i], g->rows);
        const alignment align = g->columns[i].role == COLUMN_TEXT ? ALIGN_LEFT : ALIGN_RIGHT;
        fitted[i] = (table_column){NULL, GRID_GAP, width - GRID_GAP, width ? align : ALIGN_HIDDEN};
    }
    fputc('\n', out);
    for (size_t row = 0; row <= g->rows; row++) {
        line l = {.t = {.out = out}};
        for (size_t i = 0; i < g->count; i++) {
            print_cell(&l, &fitted[i], g->columns[i].cells[row]);
            free(g->columns[i].cells[row]);
        }
        end_line(&l);
    }
    FOR_EACH (c, g->columns, g->count)
        free(c->cells);
    free(g->columns);
}
