/* Prints results as CSV. measurements_of() returns a JSON object that maps column titles to values.
 * The header line prints its keys, and each row's line prints its values. */
#include "commands/show/csv.h"

#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "commands/show/table_rows.h"

typedef struct csv_line {
    char *first, *last; /* the cells before and after the axes */
    char *axes;         /* pairs of a name and its cell, each ending in a NUL */
    size_t axes_bytes;
} csv_line;

/* A NULL text becomes an empty cell. */
static void add_text(json_object *cells, const char *title, const char *text) {
    put_value(cells, title, text ? json_object_new_string(text) : NULL);
}

static void add_number(json_object *cells, const char *title, double number) {
    put_value(cells, title, NULL);
    put_number(cells, title, number);
}

static void add_resolved(json_object *cells, const result_row *row, axis which) {
    const bool known =
        row->resolved && case_compare_axis(&row->resolved->values, &default_case, which);
    AUTO_FREE char *text = known ? case_axis_text(&row->resolved->values, which) : NULL;
    put_value(cells, axes[which].resolved_field, text ? new_axis_value(text) : NULL);
}

static json_object *measurements_of(const result_file *file, const result_row *row) {
    json_object *cells = json_object_new_object();
    const time_interval time = time_interval_of(row);
    add_text(cells, "status", result_row_status(row));
    add_text(cells, "reason", result_row_reason(row));
    add_number(cells, "repetitions", (double)result_row_repetitions(row));
    add_number(cells, "seconds", time.seconds);
    add_number(cells, "seconds_low", time.low);
    add_number(cells, "seconds_high", time.high);
    add_number(cells, "spread", result_row_spread(row));
    add_number(cells, "wrong", row->verified ? (double)row->wrong : NAN);
    for (metric which = 0; which < METRIC_COUNT; which++)
        add_number(cells, metrics[which].field, result_row_metric(row, which));
    add_text(cells, "cache_level", *row->cache_level ? row->cache_level : NULL);
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (axes[which].resolved_field) add_resolved(cells, row, which);
    add_text(cells, "from_profile",
             row->not_from_profile ? "false"
             : row->from_profile   ? "true"
                                   : NULL);
    add_text(cells, "shared_cpus", row->shared_cpus ? "true" : row->own_cpus ? "false" : NULL);
    add_text(cells, "name", row->name);
    add_text(cells, "host", result_file_context(file, "host_name"));
    add_text(cells, "date", result_file_context(file, "date"));
    add_text(cells, "commit", file->commit);
    return cells;
}

static void print_text(FILE *out, const char *before, const char *text) {
    AUTO_FREE char *field = quoted_for_csv(text);
    fprintf(out, "%s%s", before, field);
}

static void print_cell(FILE *out, json_object *value) {
    if (json_object_is_type(value, json_type_string))
        print_text(out, ",", json_object_get_string(value));
    else
        fprintf(out, ",%s", value ? json_object_get_string(value) : "");
}

/* An axis that has the name of another column, such as "status", is titled "axis:status". */
static void print_titles(FILE *out, const text_list *names) {
    json_object *others = measurements_of(&(result_file){0}, &(result_row){0});
    print_text(out, "", "file");
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        const bool taken = !strcmp(name, "file") || json_object_object_get_ex(others, name, NULL);
        AUTO_FREE char *title = text_printf("%s%s", taken ? "axis:" : "", name);
        print_text(out, ",", title);
    }
    json_object_object_foreach (others, column, cell)
        print_text(out, ",", column);
    fputc('\n', out);
    json_object_put(others);
}

bool csv_add_row(csv_table *table, const result_file *file, const result_row *row, problem *why) {
    json_object *fields = result_row_fields(row, true), *others = measurements_of(file, row);
    csv_line line = {.first = quoted_for_csv(file->path)};
    json_object_iter column;
    FILE *out = open_text(&line.axes, &line.axes_bytes);
    json_object_object_foreachC(fields, column) {
        fprintf(out, "%s%c", column.key, 0);
        print_cell(out, column.val);
        fputc(0, out);
    }
    fclose(out);
    size_t bytes;
    out = open_text(&line.last, &bytes);
    json_object_object_foreachC(others, column) print_cell(out, column.val);
    fclose(out);
    APPEND(table->lines, table->count) = line;

    if (!table->axis_names) table->axis_names = json_object_new_object();
    collect_axis_names(table->axis_names, fields);
    json_object_put(fields);
    json_object_put(others);
    return check_axis_count(table->axis_names, file, why);
}

static const char *axis_cell(const csv_line *line, const char *name) {
    for (const char *at = line->axes; at < line->axes + line->axes_bytes;) {
        const char *cell = strchr(at, 0) + 1;
        if (!strcmp(at, name)) return cell;
        at = strchr(cell, 0) + 1;
    }
    return ",";
}

void csv_print(FILE *out, const csv_table *table) {
    text_list names = table->count ? sort_axis_names(table->axis_names) : (text_list){0};
    print_titles(out, &names);
    FOR_EACH (line, table->lines, table->count) {
        fputs(line->first, out);
        for (size_t i = 0; i < names.count; i++)
            fputs(axis_cell(line, names.items[i]), out);
        fprintf(out, "%s\n", line->last);
    }
    text_list_free(&names);
}

void csv_free(csv_table *table) {
    FOR_EACH (line, table->lines, table->count) {
        free(line->first);
        free(line->axes);
        free(line->last);
    }
    free(table->lines);
    json_object_put(table->axis_names);
}
