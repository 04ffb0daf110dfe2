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
    int width;
} grid_column;

char **grid_add(grid *g, column_role role, const char *title_format, ...) {
    char **cells = allocate(g->rows + 1, sizeof *cells);
    va_list arguments;
    va_start(arguments, title_format);
    cells[0] = text_vprintf(title_format, arguments);
    va_end(arguments);
    APPEND(g->columns, g->count) = (grid_column){.role = role, .cells = cells};
    return cells + 1;
}

/* Returns a column's width, including the gap before it, or 0 if all its cells are blank. */
static int measure(const grid_column *c, size_t rows) {
    int width = 0;
    for (size_t row = 1; row <= rows; row++)
        if (c->cells[row] && text_width(c->cells[row]) > width) width = text_width(c->cells[row]);
    if (!width) return 0;
    return GRID_GAP + (text_width(c->cells[0]) > width ? text_width(c->cells[0]) : width);
}

static bool is_blank(const grid *g, size_t row, size_t first, size_t end) {
    for (size_t i = first; i < end; i++)
        if (g->columns[i].width && g->columns[i].cells[row]) return false;
    return true;
}

static void print_grid_row(FILE *out, const grid *g, size_t row, size_t first, size_t end) {
    line l = {.t = {.out = out}};
    for (size_t i = 0; i < end; i++) {
        const grid_column *c = &g->columns[i];
        if (!c->width || (i < first && c->role != COLUMN_KEY)) continue;
        const table_column fitted = {NULL, GRID_GAP, c->width - GRID_GAP,
                                     c->role == COLUMN_TEXT ? ALIGN_LEFT : ALIGN_RIGHT};
        print_cell(&l, &fitted, c->cells[row]);
    }
    end_line(&l);
}

/* Returns the index after the last column, from `first` on, that fits the terminal beside the
 * columns that name the rows. Column `first` always counts as fitting. */
static size_t block_end(const grid *g, size_t first, int key_width) {
    int width = key_width;
    size_t end = first;
    for (; end < g->count; width += g->columns[end++].width) {
        int next = g->columns[end].width;
        if (next && g->columns[end].role == COLUMN_PAIRED) next += g->columns[end + 1].width;
        if (next && width > key_width && width + next > TABLE_COLUMNS) break;
    }
    return end;
}

void grid_print_and_free(FILE *out, grid *g) {
    size_t keys = 0;
    int key_width = 0, width = 0;
    FOR_EACH (c, g->columns, g->count) {
        width += c->width = measure(c, g->rows);
        keys += c->role == COLUMN_KEY;
        if (c->role == COLUMN_KEY) key_width = width;
    }
    for (grid_column *c = g->columns; width > TABLE_COLUMNS && c < g->columns + g->count; c++)
        if (c->role == COLUMN_OPTIONAL) c->width = 0;

    for (size_t first = keys, end; first < g->count; first = end) {
        end = g->is_wide ? g->count : block_end(g, first, key_width);
        fputc('\n', out);
        for (size_t row = 0; row <= g->rows; row++)
            if (first == keys || !is_blank(g, row, first, end))
                print_grid_row(out, g, row, first, end);
    }
    FOR_EACH (c, g->columns, g->count) {
        for (size_t row = 0; row <= g->rows; row++)
            free(c->cells[row]);
        free(c->cells);
    }
    free(g->columns);
}
