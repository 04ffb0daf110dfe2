#include "results/row_name.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_fields.h"
#include "cases/user_kernels.h"

/* What Google Benchmark appends to say how it timed a row. */
static bool is_timing_suffix(const char *key) {
    static const char *const suffixes[] = {"real_time", "manual_time", "process_time",
                                           "repeats",   "min_time",    "min_warmup_time",
                                           "iterations"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (!strcmp(key, suffixes[i])) return true;
    return false;
}

bool row_axes_is_ours(const row_axes *row) {
    return !*row->peer && !*row->other_op;
}

bool row_axes_set(row_axes *row, axis which, const char *value, problem *why) {
    bench_case changed = row->values;
    if (case_set_axis(&changed, which, value, why)) {
        row->values = changed;
        if (which == AXIS_IMPL) row->peer[0] = '\0';
    } else if (which == AXIS_IMPL && *value && strlen(value) < sizeof row->peer) {
        for (size_t i = 0; i <= strlen(value); i++)
            row->peer[i] = (char)tolower((unsigned char)value[i]);
    } else {
        return false;
    }
    row->given.has[which] = true;
    return true;
}

static bool add_to_rest(row_axes *row, const char *key, const char *value) {
    const size_t used = strlen(row->rest), room = sizeof row->rest - used;
    return (size_t)snprintf(row->rest + used, room, "/%s:%s", key, value) < room;
}

/* Another program's `cast` may well have an input type, though qcoll's has none. */
static bool keep_unused_axes(row_axes *row) {
    bench_case normal = row->values;
    case_normalize(&normal);
    for (axis which = 0; row_axes_is_ours(row) && which < AXIS_COUNT; which++) {
        if (!row->given.has[which] || !case_compare_axis(&normal, &row->values, which)) continue;
        AUTO_FREE char *value = case_axis_text(&row->values, which);
        if (!add_to_rest(row, axis_name(which), value)) return false;
    }
    return true;
}

static bool parse_segment(row_axes *row, char *segment) {
    char *value = strchr(segment, ':');
    if (value) *value++ = '\0';
    if (is_timing_suffix(segment)) return true;
    if (!value) return false;
    const axis which = axis_find(segment);
    problem why;
    if (which != AXIS_COUNT && row_axes_set(row, which, value, &why)) return true;
    return add_to_rest(row, segment, value);
}

static bool parse_op(row_axes *row, const char *op) {
    return row_axes_set(row, AXIS_OP, op, &(problem){0}) ||
           (*op &&
            (size_t)snprintf(row->other_op, sizeof row->other_op, "%s", op) < sizeof row->other_op);
}

void row_name_add_kernel(const char *name) {
    AUTO_FREE char *copy = text_printf("%s", name);
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, "/");
        const char *key = strsep(&value, ":");
        if (value && axis_find(key) == AXIS_IMPL) user_kernel_add_name(value);
        if (value && !strncmp(key, PARAM_PREFIX, strlen(PARAM_PREFIX)))
            param_add(key + strlen(PARAM_PREFIX), &(axis){0}, &(problem){0});
    }
}

bool row_axes_parse(const char *name, row_axes *row) {
    *row = (row_axes){.values = default_case};
    char *copy = text_printf("%s", name), *cursor = copy;
    bool parsed = parse_op(row, strsep(&cursor, "/"));
    while (parsed && cursor)
        parsed = parse_segment(row, strsep(&cursor, "/"));
    free(copy);
    return parsed && memchr(row->given.has, true, sizeof row->given.has) && keep_unused_axes(row);
}

char *row_axes_key(const row_axes *row, const axis_set *ignored) {
    bench_case c = row->values;
    if (row_axes_is_ours(row)) case_normalize(&c);
    char *key = text_printf("%s/impl:%s%s", row->other_op, row_axes_impl(row).name, row->rest);
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (which == AXIS_IMPL || (ignored && ignored->has[which]) ||
            !case_compare_axis(&c, &default_case, which))
            continue;
        AUTO_FREE char *value = case_axis_text(&c, which);
        text_append(&key, "|%s:%s", axis_name(which), value);
    }
    return key;
}

impl_info row_axes_impl(const row_axes *row) {
    return *row->peer ? (impl_info){.name = row->peer} : impls[row->values.impl];
}

bool row_axes_is_external(const row_axes *row) {
    return *row->peer || row_axes_impl(row).is_mpi;
}

/* A name leaves out a condition such as a cold cache if it is at its default. Any other axis that
 * the name lacks is one that the library does not have. */
static bool is_known(const row_axes *external, axis which) {
    return external->given.has[which] || (axes[which].quiet && axis_is(which, TAG_TIMING));
}

int row_axes_differences(const row_axes *row, const row_axes *external, axis_set *differing) {
    const bench_case *theirs = &external->values;
    if (row->values.op != theirs->op || strcmp(row->other_op, external->other_op) != 0 ||
        row->values.elements != theirs->elements || row->values.ranks != theirs->ranks)
        return -1;
    bench_case ours = row->values;
    if (!*row->other_op && !case_has_codes(&ours)) ours.format = (qc_format){0};
    if (!ours.in && theirs->in) ours.in = ours.out; /* as for `unquantized` */
    int count = 0;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        differing->has[which] = which != AXIS_IMPL && !axis_is(which, TAG_SIZE) &&
                                is_known(external, which) &&
                                case_compare_axis(&ours, theirs, which);
        count += differing->has[which];
    }
    return count;
}

/* ---- As data ---- */

/* Only digits that come back the same from a double, in which JSON's readers keep a number. */
json_object *row_name_value(const char *text) {
    const size_t length = strlen(text);
    const bool is_count = length && length <= 15 && strspn(text, "0123456789") == length &&
                          (*text != '0' || length == 1);
    return is_count ? json_object_new_int64(strtoll(text, NULL, 10)) : json_object_new_string(text);
}

static bool is_implied(const row_axes *row, const bench_case *normal, axis which) {
    if (*row->other_op) return false;
    if (which == AXIS_ELEMENTS && row->given.has[AXIS_SHAPE]) return true;
    return case_has_axis(normal, which) && (!*row->peer || is_known(row, which));
}

static void put_our_axes(json_object *fields, const row_axes *row) {
    bench_case normal = row->values;
    case_normalize(&normal);
    for (axis which = 0; which < AXIS_COUNT; which++) {
        const bool given = row->given.has[which];
        if (!given && !is_implied(row, &normal, which)) continue;
        AUTO_FREE char *text = case_axis_text(given ? &row->values : &normal, which);
        put_value(fields, axis_name(which),
                  row_name_value(which == AXIS_IMPL ? row_axes_impl(row).name : text));
    }
}

/* Also a value that we do not know of an axis that we do, in place of that axis's default. */
static void put_other_part(json_object *fields, const row_axes *row, char *part, int position) {
    char *value = strchr(part, ':');
    if (value) *value++ = '\0';
    if (is_timing_suffix(part)) return;
    const axis which = value ? axis_find(part) : AXIS_COUNT;
    if (which < AXIS_COUNT && row->given.has[which]) return;
    const bool is_named = value && which != AXIS_OP;
    AUTO_FREE char *key = is_named ? text_printf("%s", which < AXIS_COUNT ? axis_name(which) : part)
                                   : text_printf("argument %d", position);
    put_value(fields, key, row_name_value(value ? value : part));
}

json_object *row_name_fields(const char *name) {
    json_object *fields = json_object_new_object();
    AUTO_FREE char *copy = text_printf("%s", name);
    char *cursor = copy;
    put_text(fields, axis_name(AXIS_OP), strsep(&cursor, "/"));
    row_axes row;
    if (row_axes_parse(name, &row))
        put_our_axes(fields, &row);
    else
        row.given = (axis_set){0};
    for (int position = 1; cursor; position++)
        put_other_part(fields, &row, strsep(&cursor, "/"), position);
    return fields;
}

void row_name_collect_axes(json_object *seen, json_object *fields) {
    json_object_iter field;
    json_object_object_foreachC(fields, field) put_value(seen, field.key, NULL);
}

text_list row_name_sort_axes(json_object *seen) {
    const char *ours[AXIS_COUNT + 1] = {0};
    json_object_iter field;
    json_object_object_foreachC(seen, field) ours[axis_find(field.key)] = field.key;
    text_list names = {0};
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (ours[which]) text_list_add(&names, "%s", ours[which]);
    json_object_object_foreachC(seen, field) {
        if (axis_find(field.key) == AXIS_COUNT) text_list_add(&names, "%s", field.key);
    }
    return names;
}
