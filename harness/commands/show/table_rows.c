#include "commands/show/table_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "base/units.h"

static bool follows_profile(const bench_case *c) {
    if (!case_is_collective(c)) return case_has_axis(c, AXIS_PREFETCH);
    return case_has_axis(c, AXIS_ACTIVE_WORKERS) && c->chunk == CHUNK_AUTO &&
           impls[c->impl].is_library && !case_may_sum_hosts(c);
}

table_row table_row_of(const result_file *file, const result_row *result) {
    table_row row = {result, result->axes ? result->axes->values : default_case,
                     result_row_fields(result, true), .seconds = result_row_seconds(result)};
    case_normalize(&row.what);
    if (member(row.fields, axis_name(AXIS_SHAPE)))
        json_object_object_del(row.fields, axis_name(AXIS_ELEMENTS));
    for (metric which = 0; which < METRIC_COUNT; which++)
        row.measured.values[which] = result_row_metric(result, which);
    const char *profile = result_file_context(file, "profile");
    row.missed_profile =
        profile && *profile && result->not_from_profile && follows_profile(&row.what);
    return row;
}

table_row *row_index_find(const row_index *index, const result_row *result) {
    return &index->rows[result - index->file->rows];
}

bool table_row_has_our_impl(const table_row *row) {
    return row->result->axes && !*row->result->axes->peer;
}

/* Sets each row's `against[impl]` to its comparison with the same case run by `impl`. If `impl` is
 * qcoll, does so only for the rows of other programs and of users' kernels. A built-in baseline's
 * row needs no ratio to qcoll, since qcoll's row already shows the ratio between the two. */
static void find_baselines(row_index *index, case_impl impl) {
    const comparison *found = &index->against[impl];
    index->against[impl] = compare_against_impl(index->file, 1, impls[impl].name);
    FOR_EACH (pair, found->pairs, found->pair_count) {
        table_row *row = row_index_find(index, pair->new);
        if (impl == IMPL_QCOLL && table_row_has_our_impl(row) && !impls[row->what.impl].is_loaded)
            continue;
        if (isfinite(pair->ratio) && row_pair_is_fair(pair)) row->against[impl] = pair;
    }
}

static void find_exact_sums(row_index *index) {
    index->against_exact = compare_against(index->file, 1, AXIS_SUM, qc_sum_names[QC_SUM_EXACT]);
    FOR_EACH (pair, index->against_exact.pairs, index->against_exact.pair_count)
        if (isfinite(pair->ratio) && same_hosts(pair->new, pair->old))
            row_index_find(index, pair->new)->against_exact = pair;
}

row_index row_index_create(result_file *file) {
    row_index index = {file, .rows = allocate(file->count, sizeof(table_row))};
    bool present[IMPL_COUNT] = {0}, has_per_host = false;
    for (size_t i = 0; i < file->count; i++) {
        index.rows[i] = table_row_of(file, &file->rows[i]);
        index.rows[i].measured.of = &index.rows[i].what;
        present[index.rows[i].what.impl] = true;
        has_per_host |= index.rows[i].what.sum == QC_SUM_PER_HOST;
    }
    for (case_impl impl = 0; impl < IMPL_FIRST_USER; impl++)
        if (present[impl]) find_baselines(&index, impl);
    if (has_per_host) find_exact_sums(&index);
    return index;
}

void row_index_free(row_index *index) {
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        comparison_free(&index->against[impl]);
    comparison_free(&index->against_exact);
    for (size_t i = 0; i < index->file->count; i++)
        json_object_put(index->rows[i].fields);
    free(index->rows);
}

char *table_row_label(const table_row *row, const char *name) {
    json_object *value = member(row->fields, name);
    const axis which = json_object_is_type(value, json_type_int) ? axis_find(name) : AXIS_COUNT;
    if (which == AXIS_ELEMENTS || (which < AXIS_COUNT && axes[which].has_suffix))
        return text_printf("%s", show_count(json_object_get_uint64(value)).text);
    return quoted_for_terminal(value ? json_object_get_string(value) : "-");
}

void collect_axis_names(json_object *seen, json_object *fields) {
    json_object_iter field;
    json_object_object_foreachC(fields, field) put_value(seen, field.key, NULL);
}

bool check_axis_count(json_object *seen, const result_file *file, problem *why) {
    enum { MAX_AXES = 256 };
    return json_object_object_length(seen) <= MAX_AXES ||
           fail(why, "%s: the rows name more than the limit of %d axes", file->path, MAX_AXES);
}

text_list sort_axis_names(json_object *seen) {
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

/* An axis varies if two rows have different values on it. A row with no value is usually ignored,
 * because another column explains the gap: impl=plain has no `store`, for example. A missing value
 * does count as different if the axis is a size, if qcoll does not know the axis or the row's op,
 * or if the axis is `format` and the row's call cannot be quantized. */
bool row_list_varies(const row_list *list, const char *name) {
    const axis which = axis_find(name);
    const bool always_counts = which == AXIS_COUNT || axis_is(which, TAG_SIZE);
    json_object *first = NULL;
    bool lacking = false;
    for (size_t i = 0; i < list->count; i++) {
        json_object *value = member(list->rows[i]->fields, name);
        if (!first) first = value;
        if (value && !json_object_equal(first, value)) return true;
        const bench_case *c = &list->rows[i]->what;
        const bool takes_none =
            which == AXIS_FORMAT && (qc_selects(c->reduction) || qc_is_unconverted(c->in));
        lacking |= !value &&
                   (always_counts || takes_none || !result_row_has_our_op(list->rows[i]->result));
    }
    return first && lacking;
}

text_list row_list_axes(const row_list *list) {
    json_object *seen = json_object_new_object();
    FOR_EACH (row, list->rows, list->count)
        collect_axis_names(seen, (*row)->fields);
    const text_list names = sort_axis_names(seen);
    json_object_put(seen);
    return names;
}

/* ---- Splitting rows into tables ---- */

static int key_width(const row_list *list, const char *name) {
    if (!row_list_varies(list, name)) return 0;
    size_t width = strlen(name);
    for (size_t i = 0; i < list->count; i++) {
        AUTO_FREE char *label = table_row_label(list->rows[i], name);
        if (strlen(label) > width) width = strlen(label);
    }
    return (int)width + 2;
}

static bool is_read_down_a_column(const char *name) {
    const axis which = axis_find(name);
    return which == AXIS_WORKERS || (which < AXIS_COUNT && axis_is(which, TAG_SIZE));
}

/* Returns an axis by whose values the rows must be split into several tables, or NULL. */
static const char *axis_to_split_by(const row_list *list, int room) {
    if (row_list_varies(list, axis_name(AXIS_OP))) return axis_name(AXIS_OP);
    const char *widest = NULL;
    int most = 0, total = 0;
    for (size_t i = 0; i < list->axes.count; i++) {
        const int width = key_width(list, list->axes.items[i]);
        total += width;
        if (width <= most || is_read_down_a_column(list->axes.items[i])) continue;
        most = width;
        widest = list->axes.items[i];
    }
    return total > room ? widest : NULL;
}

/* Moves to the front of the list the rows that have the same value as the first row on the axis
 * `name`. Keeps their order, and returns how many they are, including the first row. */
static size_t gather_equal(const row_list *list, const char *name) {
    AUTO_FREE const table_row **others = allocate(list->count, sizeof(table_row *));
    json_object *first = member(list->rows[0]->fields, name);
    size_t equal = 1, other = 0;
    for (size_t i = 1; i < list->count; i++) {
        if (json_object_equal(first, member(list->rows[i]->fields, name)))
            list->rows[equal++] = list->rows[i];
        else
            others[other++] = list->rows[i];
    }
    memcpy(list->rows + equal, others, other * sizeof(table_row *));
    return equal;
}

void row_list_split(row_list list, int room, void (*print)(void *context, const row_list *part),
                    void *context) {
    const char *name = axis_to_split_by(&list, room);
    if (!name && list.count) print(context, &list);
    while (name && list.count) {
        row_list part = list;
        part.count = gather_equal(&list, name);
        row_list_split(part, room, print, context);
        list.rows += part.count;
        list.count -= part.count;
    }
}
