/* Prints a comparison for programs to read. JSON and CSV rows have the same fields. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "commands/compare/compare.h"

enum { COMPARISON_FORMAT_VERSION = 1 };

static const char *lone_kind(const comparison *result, bool is_old) {
    if (result->mode == COMPARE_AGAINST) return is_old ? "unused_baseline" : "no_baseline";
    return is_old ? "only_old" : "only_new";
}

/* Returns NULL, which is JSON's null, for a value that is not finite. */
static json_object *json_number(double value) {
    char text[32];
    snprintf(text, sizeof text, "%.10g", value);
    return isfinite(value) ? json_object_new_double_s(value, text) : NULL;
}

static json_object *json_text(const char *text) {
    if (!text) return NULL;
    AUTO_FREE char *valid = valid_utf8(text);
    return json_object_new_string(valid);
}

static json_object *json_row(const row_pair *pair) {
    json_object *row = json_object_new_object();
    put_value(row, "name", json_text(pair->new->name));
    put_value(row, "old_seconds", json_number(pair->old_seconds));
    put_value(row, "new_seconds", json_number(pair->new_seconds));
    put_value(row, "ratio", json_number(pair->ratio));
    put_value(row, "adjusted_ratio", json_number(pair->adjusted_ratio));
    put_value(row, "ratio_low", json_number(pair->ratio_low));
    put_value(row, "ratio_high", json_number(pair->ratio_high));
    put_value(row, "p_value", json_number(pair->p_value));
    put_value(row, "verdict", json_text(verdict_names[pair->verdict]));
    put_flag(row, "control", pair->control);
    put_value(row, "repetitions_needed",
              json_number(pair->repetitions_needed ? (double)pair->repetitions_needed : NAN));
    put_value(row, "note", json_text(pair->note));
    put_value(row, "old_name", json_text(pair->old->name));
    put_flag(row, "less_accurate", pair->less_accurate);
    put_value(row, "old_snr_db", json_number(pair->old_snr_db));
    put_value(row, "new_snr_db", json_number(pair->new_snr_db));
    return row;
}

void print_comparison_json(const comparison *result, json_object *faults) {
    json_object *root = json_object_new_object();
    put_count(root, "qcoll_format_version", COMPARISON_FORMAT_VERSION);
    json_object *rows = list_under(root, "rows");
    for (size_t i = 0; i < result->pair_count; i++)
        json_object_array_add(rows, json_row(&result->pairs[i]));
    for (int is_old = 1; is_old >= 0; is_old--) {
        json_object *names = put_value(root, lone_kind(result, is_old), json_object_new_array());
        for (size_t i = 0; i < result->lone_count; i++)
            if (result->lone[i].is_old == is_old)
                json_object_array_add(names, json_text(result->lone[i].row->name));
    }
    put_value(root, "faults", json_object_get(faults));
    put_value(root, "geometric_mean", json_number(result->geometric_mean));
    put_value(root, "threshold_percent", json_number(100 * result->threshold));
    put_value(root, "drift_ratio",
              json_number(result->drift.controls ? exp(result->drift.shift) : NAN));
    json_object *warnings = list_under(root, "warnings");
    for (size_t i = 0; i < result->warnings.count; i++)
        json_object_array_add(warnings, json_text(result->warnings.items[i]));

    puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}

/* ---- CSV ---- */

typedef struct csv_printer {
    json_object *columns; /* its keys are the titles of all columns but the last, "fault" */
    json_object *faults;
    json_object *printed; /* its keys are the names of the rows printed so far */
} csv_printer;

/* Prints and frees a row. Text cells are quoted, except in the column titled `word_column`, whose
 * values are fixed words that need no quotes. */
static void print_csv_row(const csv_printer *p, json_object *row, const char *word_column) {
    json_object_object_foreach (p->columns, title, example) {
        const char *text = strcmp(title, word_column) ? text_member(row, title) : NULL;
        AUTO_FREE char *quoted = text ? quoted_for_csv(text) : NULL;
        const char *cell = quoted ? quoted : json_object_get_string(member(row, title));
        printf("%s,", cell ? cell : "");
    }
    const char *name = text_member(row, "name"), *fault = text_member(p->faults, name);
    AUTO_FREE char *quoted = quoted_for_csv(fault ? fault : "");
    puts(quoted);
    put_flag(p->printed, name, true);
    json_object_put(row);
}

static void print_csv_unmatched(const csv_printer *p, const char *name, const char *kind) {
    json_object *row = json_object_new_object();
    put_text(row, "name", name);
    put_text(row, "note", kind);
    print_csv_row(p, row, "note");
}

/* The comparison must have at least one pair of rows, since the first gives the column titles. */
void print_comparison_csv(const comparison *result, json_object *faults) {
    const csv_printer p = {json_row(result->pairs), faults, json_object_new_object()};
    json_object_object_foreach (p.columns, title, cell)
        printf("%s,", title);
    puts("fault");
    FOR_EACH (pair, result->pairs, result->pair_count) {
        json_object *row = json_row(pair);
        if (!pair->note) put_text(row, "note", "");
        print_csv_row(&p, row, "verdict");
    }
    FOR_EACH (lone, result->lone, result->lone_count)
        print_csv_unmatched(&p, lone->row->name, lone_kind(result, lone->is_old));
    json_object_object_foreach (faults, name, reason)
        if (!member(p.printed, name)) print_csv_unmatched(&p, name, "");
    json_object_put(p.columns);
    json_object_put(p.printed);
}
