/* Parses a row's name, such as "all-reduce/in:bf16/ranks:2", into its axes. Files from other
 * programs and from earlier versions of qcoll record the axes only in the name. */
#include "results/result_reader.h"

#include <string.h>

#include "base/json.h"
#include "cases/user_kernels.h"

/* Cuts "key:value" in two, and returns the value. Returns NULL if the part has no colon. */
static char *split_part(char *part) {
    strsep(&part, ":");
    return part;
}

/* Returns whether Google Benchmark appends this word to a name to say how it timed the row. */
static bool is_timing_suffix(const char *key) {
    static const char *const suffixes[] = {"real_time", "manual_time", "process_time",
                                           "repeats",   "min_time",    "min_warmup_time",
                                           "iterations"};
    FOR_EACH (suffix, suffixes, COUNT_OF(suffixes))
        if (!strcmp(key, *suffix)) return true;
    return false;
}

static bool add_to_rest(row_axes *row, const char *key, const char *value) {
    const size_t used = strlen(row->rest), room = sizeof row->rest - used;
    return (size_t)snprintf(row->rest + used, room, "/%s:%s", key, value) < room;
}

/* Copies to `row->rest` the axes that the name gives but that do not apply to this op in qcoll, so
 * that they still tell rows apart. For example, another program's `cast` may have an input type,
 * though qcoll's has none. */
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

static void add_kernel(const text_list *parts) {
    FOR_EACH (part, parts->items, parts->count) {
        AUTO_FREE char *key = text_printf("%s", *part);
        const char *value = split_part(key);
        if (value && axis_find(key) == AXIS_IMPL) user_kernel_add_name(value);
        if (value && !strncmp(key, PARAM_PREFIX, strlen(PARAM_PREFIX)))
            param_add(key + strlen(PARAM_PREFIX), &(axis){0}, &(problem){0});
    }
}

static bool parse_op(row_axes *row, const char *op) {
    if (row_axes_set(row, AXIS_OP, op, &(problem){0})) return true;
    return *op &&
           (size_t)snprintf(row->other_op, sizeof row->other_op, "%s", op) < sizeof row->other_op;
}

static bool parse_part(row_axes *row, const char *part) {
    AUTO_FREE char *key = text_printf("%s", part);
    const char *value = split_part(key);
    if (is_timing_suffix(key)) return true;
    if (!value) return false;
    const axis which = axis_find(key);
    problem why;
    return (which != AXIS_COUNT && row_axes_set(row, which, value, &why)) ||
           add_to_rest(row, key, value);
}

/* Returns false unless the name has qcoll's form, OP/AXIS:VALUE/... A name with an unknown op must
 * also have an axis that qcoll knows, since such a name may have that form by chance. */
static bool parse_axes(const text_list *parts, row_axes *row) {
    *row = (row_axes){.values = default_case};
    bool parsed = parse_op(row, parts->items[0]);
    for (size_t i = 1; parsed && i < parts->count; i++)
        parsed = parse_part(row, parts->items[i]);
    return parsed && memchr(row->given.has, true, sizeof row->given.has) && keep_unused_axes(row);
}

/* Returns, as a JSON object, the parts of a name that are not among the axes in `known`. `known`
 * may be NULL. For example, "BM_sort/1024/threads:4" gives {"op": "BM_sort", "argument 1": 1024,
 * "threads": 4}. */
static json_object *other_axes_of(const text_list *parts, const row_axes *known) {
    json_object *others = json_object_new_object();
    if (!known || !known->given.has[AXIS_OP]) put_text(others, axis_name(AXIS_OP), parts->items[0]);
    for (size_t i = 1; i < parts->count; i++) {
        AUTO_FREE char *key = text_printf("%s", parts->items[i]);
        const char *value = split_part(key);
        const axis which = value ? axis_find(key) : AXIS_COUNT;
        if (is_timing_suffix(key) || (known && which < AXIS_COUNT && known->given.has[which]))
            continue;
        AUTO_FREE char *position =
            !value || which == AXIS_OP ? text_printf("argument %zu", i) : NULL;
        const char *name = position ? position : which < AXIS_COUNT ? axis_name(which) : key;
        put_value(others, name, new_axis_value(value ? value : key));
    }
    return others;
}

void row_name_parse(result_row *row, bool is_users_kernel) {
    AUTO_FREE char *copy = text_printf("%s", row->name);
    for (char *rest = copy; rest;)
        text_list_add(&row->parts, "%s", strsep(&rest, "/"));
    if (is_users_kernel) add_kernel(&row->parts);
    row_axes parsed;
    if (parse_axes(&row->parts, &parsed))
        row->axes = memcpy(allocate(1, sizeof parsed), &parsed, sizeof parsed);
    if (!row->axes || *parsed.other_op || *parsed.rest)
        row->other_axes = other_axes_of(&row->parts, row->axes);
}
