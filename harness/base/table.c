#include "base/table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { GAP = 2 };

char **grid_add(grid *g, column_role role, const char *title_format, ...) {
    char title[TABLE_COLUMNS];
    va_list arguments;
    va_start(arguments, title_format);
    vsnprintf(title, sizeof title, title_format, arguments);
    va_end(arguments);

    char **cells = allocate(g->rows + 1, sizeof *cells);
    cells[0] = text_printf("%s", title);
    g->columns = reallocate(g->columns, g->count + 1, sizeof *g->columns);
    g->columns[g->count++] = (column){.role = role, .cells = cells};
    return cells + 1;
}

/* 0 for a blank column. */
static int measure(const column *c, size_t rows) {
    size_t width = 0;
    for (size_t row = 1; row <= rows; row++)
        if (c->cells[row] && strlen(c->cells[row]) > width) width = strlen(c->cells[row]);
    if (!width) return 0;
    return GAP + (int)(strlen(c->cells[0]) > width ? strlen(c->cells[0]) : width);
}

static void print_line(FILE *out, const grid *g, size_t row, size_t first, size_t end) {
    int blanks = 0; /* held back, so that no line ends in spaces */
    for (size_t i = 0; i < end; i++) {
        const column *c = &g->columns[i];
        if (!c->width || (i < first && c->role != COLUMN_KEY)) continue;
        const char *text = c->cells[row] ? c->cells[row] : "";
        const int spare = c->width - (int)strlen(text);
        const int before = c->role == COLUMN_TEXT ? GAP : spare;
        if (*text) fprintf(out, "%*s%s", blanks + before, "", text);
        blanks = *text ? spare - before : blanks + c->width;
    }
    fputc('\n', out);
}

/* Where the block that starts at `first` ends. It holds at least one column. */
static size_t block_end(const grid *g, size_t first, int key_width) {
    int width = key_width;
    size_t end = first;
    for (; end < g->count; width += g->columns[end++].width) {
        const int next = g->columns[end].width;
        if (next && width > key_width && width + next > TABLE_COLUMNS) break;
    }
    return end;
}

void grid_print_and_free(FILE *out, grid *g) {
    size_t keys = 0;
    int key_width = 0, width = 0;
    for (column *c = g->columns; c < g->columns + g->count; c++) {
        width += c->width = measure(c, g->rows);
        keys += c->role == COLUMN_KEY;
        if (c->role == COLUMN_KEY) key_width = width;
    }
    for (column *c = g->columns; width > TABLE_COLUMNS && c < g->columns + g->count; c++)
        if (c->role == COLUMN_OPTIONAL) c->width = 0;

    for (size_t first = keys, end; first < g->count; first = end) {
        end = block_end(g, first, key_width);
        fputc('\n', out);
        for (size_t row = 0; row <= g->rows; row++)
            print_line(out, g, row, first, end);
    }
    for (column *c = g->columns; c < g->columns + g->count; c++) {
        for (size_t row = 0; row <= g->rows; row++)
            free(c->cells[row]);
        free(c->cells);
    }
    free(g->columns);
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
