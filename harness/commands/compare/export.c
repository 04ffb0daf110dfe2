/* A comparison for programs: JSON and CSV, with the same fields. */
#include <math.h>
#include <stdio.h>

#include "base/json_fields.h"
#include "base/quoting.h"
#include "commands/compare/compare.h"

enum { COMPARISON_FORMAT_VERSION = 1 };

static const struct {
    const char *name;
    size_t offset;
} numbers[] = {
    {"old_seconds", offsetof(row_pair, old_seconds)},
    {"new_seconds", offsetof(row_pair, new_seconds)},
    {"ratio", offsetof(row_pair, ratio)},
    {"adjusted_ratio", offsetof(row_pair, adjusted_ratio)},
    {"ratio_low", offsetof(row_pair, ratio_low)},
    {"ratio_high", offsetof(row_pair, ratio_high)},
    {"p_value", offsetof(row_pair, p_value)},
};

static double number_of(const row_pair *pair, size_t index) {
    return *(const double *)((const char *)pair + numbers[index].offset);
}

static const char *lone_kind(const comparison *result, bool is_old) {
    if (result->mode == COMPARE_AGAINST) return is_old ? "unused_baseline" : "no_baseline";
    return is_old ? "only_old" : "only_new";
}

static void print_csv_text(const char *text, char after) {
    AUTO_FREE char *field = quoted_for_csv(text);
    printf("%s%c", field, after);
}

static void print_csv_number(double number, char after) {
    if (isfinite(number)) printf("%.10g", number);
    putchar(after);
}

/* Ends a line with the fault of that name, if it has one. */
static void print_csv_fault(const char *name, json_object *faults, json_object *printed) {
    const char *reason = text_member(faults, name);
    print_csv_text(reason ? reason : "", '\n');
    if (reason) put_flag(printed, name, true);
}

static void print_csv_unmatched(const char *name, const char *note, json_object *faults,
                                json_object *printed) {
    print_csv_text(name, ',');
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        putchar(',');
    printf(",,,%s,,,,,", note);
    print_csv_fault(name, faults, printed);
}

void print_comparison_csv(const comparison *result, json_object *faults) {
    json_object *printed = json_object_new_object();
    printf("name,");
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        printf("%s,", numbers[i].name);
    puts("verdict,control,repetitions_needed,note,old_name,less_accurate,old_snr_db,new_snr_db,"
         "fault");
    for (size_t row = 0; row < result->pair_count; row++) {
        const row_pair *pair = &result->pairs[row];
        print_csv_text(pair->new->name, ',');
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            print_csv_number(number_of(pair, i), ',');
        printf("%s,%s,", verdict_names[pair->verdict], pair->control ? "true" : "false");
        if (pair->repetitions_needed) printf("%zu", pair->repetitions_needed);
        putchar(',');
        print_csv_text(pair->note ? pair->note : "", ',');
        print_csv_text(pair->old->name, ',');
        printf("%s,", pair->less_accurate ? "true" : "false");
        print_csv_number(pair->old_snr_db, ',');
        print_csv_number(pair->new_snr_db, ',');
        print_csv_fault(pair->new->name, faults, printed);
    }
    FOR_EACH (lone, result->lone, result->lone_count)
        print_csv_unmatched(lone->row->name, lone_kind(result, lone->is_old), faults, printed);
    json_object_iter fault;
    json_object_object_foreachC(faults, fault) {
        if (!member(printed, fault.key)) print_csv_unmatched(fault.key, "", faults, printed);
    }
    json_object_put(printed);
}

/* Null if it is not finite. */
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
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_value(row, numbers[i].name, json_number(number_of(pair, i)));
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
    json_object *rows = put_value(root, "rows", json_object_new_array());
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
    json_object *warnings = put_value(root, "warnings", json_object_new_array());
    for (size_t i = 0; i < result->warnings.count; i++)
        json_object_array_add(warnings, json_text(result->warnings.items[i]));

    puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}
