#include "results/row_axes.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"

row_axes row_axes_of_case(const bench_case *c) {
    row_axes row = {.values = default_case};
    for (axis which = 0; which < AXIS_COUNT; which++) {
        row.given.has[which] = case_names_axis(c, which);
        if (row.given.has[which]) case_copy_axis(&row.values, c, which);
    }
    return row;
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

/* Returns whether `external`, a row that times another library, has a known value on the axis
 * `which`. The value is known if the row's name gives it. For a timing condition such as `cache`, a
 * name may omit the default value, so that value is known too. */
static bool is_known(const row_axes *external, axis which) {
    return external->given.has[which] || (axes[which].quiet && axis_is(which, TAG_TIMING));
}

int row_axes_differences(const row_axes *row, const row_axes *external, axis_set *differing) {
    const bench_case *theirs = &external->values;
    if (row->values.op != theirs->op || strcmp(row->other_op, external->other_op) != 0 ||
        row->values.elements != theirs->elements || row->values.ranks != theirs->ranks ||
        row->values.reduction != theirs->reduction || row->values.skew != theirs->skew)
        return -1;
    const bool is_exact = qc_is_unconverted(row->values.in) || qc_is_unconverted(theirs->in);
    if (is_exact && row->values.in != theirs->in) return -1;
    bench_case ours = row->values;
    if (!*row->other_op && !case_has_codes(&ours)) ours.format = (qc_format){0};
    /* `in` is 0 if the input is codes. Other libraries take no codes, so compare their input type
     * with our output type instead. */
    if (!ours.in && theirs->in) ours.in = ours.out;
    int count = 0;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        differing->has[which] = which != AXIS_IMPL && !axis_is(which, TAG_SIZE) &&
                                is_known(external, which) &&
                                case_compare_axis(&ours, theirs, which);
        count += differing->has[which];
    }
    return count;
}

/* Returns a JSON number if `text` is a whole number of up to 15 digits, and otherwise a JSON
 * string. Many readers of JSON keep numbers in doubles, which could round a longer number. */
json_object *new_axis_value(const char *text) {
    const size_t length = strlen(text);
    const bool is_count = length && length <= 15 && strspn(text, "0123456789") == length &&
                          (*text != '0' || length == 1);
    return is_count ? json_object_new_int64(strtoll(text, NULL, 10)) : json_object_new_string(text);
}

/* Returns true if the row's value on the axis can be inferred, although its name omits the axis. */
static bool is_implied(const row_axes *row, const bench_case *normal, axis which) {
    if (*row->other_op) return false;
    if (which == AXIS_ELEMENTS && row->given.has[AXIS_SHAPE]) return true;
    return case_has_axis(normal, which) && (!*row->peer || is_known(row, which));
}

void row_axes_put(json_object *fields, const row_axes *row, bool with_defaults) {
    bench_case normal = row->values;
    case_normalize(&normal);
    for (axis which = 0; which < AXIS_COUNT; which++) {
        const bool given = row->given.has[which];
        if (!given && !(with_defaults && is_implied(row, &normal, which))) continue;
        AUTO_FREE char *text = case_axis_text(given ? &row->values : &normal, which);
        put_value(fields, axis_name(which),
                  new_axis_value(which == AXIS_IMPL ? row_axes_impl(row).name : text));
    }
}
