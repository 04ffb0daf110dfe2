#include "cases/options/axis_list.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "cases/axes.h"
#include "cases/user_kernels.h"

int64_t range_next(int64_t value, int64_t last, int64_t step) {
    if (step) return value + step;
    if (value == last || !value) return value + 1;
    return 2 * value < last ? 2 * value : last;
}

/* Counts the values in a range such as 1K..32M, but stops once past MAX_LIST_VALUES. */
static size_t count_values(const axis_item *item) {
    if (item->text || is_host_word(item->last)) return 1;
    size_t count = 0;
    for (int64_t value = item->first; value <= item->last && count <= MAX_LIST_VALUES; count++)
        value = range_next(value, item->last, item->step);
    return count;
}

static void append_item(axis_list *list, axis_item item) {
    list->values += count_values(&item);
    if (item.text) item.text = text_printf("%s", item.text);
    APPEND(list->items, list->count) = item;
}

/* Cuts the B or iB off a size such as 512B, 64KB or 1 MiB, and returns whether it did. Only the
 * `elements` axis takes such sizes, so for any other axis it returns false. */
static bool cut_byte_unit(axis which, char *text) {
    const size_t length = strlen(trim(text));
    char *unit = trim(text) + length;
    if (which != AXIS_ELEMENTS || length < 2 || tolower((unsigned char)*--unit) != 'b')
        return false;
    if (length > 3 && tolower((unsigned char)unit[-1]) == 'i' && strchr("KMGkmg", unit[-2])) unit--;
    /* Allow a space before the unit, since qcoll prints sizes as "1 MiB". */
    char *prefix = unit - (isalpha((unsigned char)unit[-1]) != 0), *digits_end = prefix;
    while (digits_end > text && isspace((unsigned char)digits_end[-1]))
        digits_end--;
    *unit = '\0';
    memmove(digits_end, prefix, strlen(prefix) + 1);
    return true;
}

static bool parse_end(axis which, char *text, int64_t *number, problem *why) {
    text = trim(text);
    *number = host_word_find(which, text);
    return *number || axis_parse_number(which, text, number, why);
}

static bool parse_range(axis which, char *first, char *last, axis_item *item, problem *why) {
    char *step = strchr(last, '+');
    if (step) *step++ = '\0';
    item->in_bytes = cut_byte_unit(which, first);
    if (cut_byte_unit(which, last) != item->in_bytes ||
        (step && cut_byte_unit(which, step) != item->in_bytes))
        return fail(why, "give all of a range in bytes, as in 1KiB..32MiB, or none of it");
    if (!parse_end(which, first, &item->first, why) || !parse_end(which, last, &item->last, why))
        return false;
    if (item->first < axes[which].min || item->last < axes[which].min)
        return fail(why, "the ends of a range must be numbers");
    if (item->first > item->last)
        return fail(why, "a range must rise, and %s..%s does not", first, last);
    if (!step) return true;
    if (which == AXIS_GROUP) return fail(why, "groups are powers of two, so they take no step");
    if (!parse_count(trim(step), &item->step) || !item->step || item->step > MAX_ELEMENTS)
        return fail(why, "'%.60s' is not a valid step; write a range as 1K..32M or 2..16+2", step);
    return true;
}

static bool parse_item(axis which, char *text, place_check_fn *check_place, axis_item *item,
                       problem *why) {
    if (which == AXIS_SHAPE || which == AXIS_PLACE) {
        bench_case trial;
        item->text = text;
        return case_set_axis(&trial, which, text, why) &&
               (which == AXIS_SHAPE || !check_place || check_place(trial.place, why));
    }
    if (which == AXIS_IMPL && is_kernel_path(text)) {
        case_impl impl;
        if (!user_kernel_add(text, &impl, why)) return false;
        item->first = item->last = impl;
        return true;
    }
    if (which >= AXIS_FIRST_PARAM && same_word(text, "all")) {
        item->first = item->last = WORD_ALL;
        return true;
    }
    char *dots = axes[which].max ? strstr(text, "..") : NULL;
    if (dots) {
        *dots = '\0';
        return parse_range(which, text, dots + 2, item, why);
    }
    item->in_bytes = cut_byte_unit(which, text);
    if (!parse_end(which, text, &item->first, why)) return false;
    item->last = item->first;
    return true;
}

static bool add_item(axis_list *list, axis which, char *text, place_check_fn *check_place,
                     problem *why) {
    axis_item item = {0};
    /* Keep a copy for error messages, since parsing changes `text`. */
    AUTO_FREE char *typed = text_printf("%s", text);
    if (!parse_item(which, text, check_place, &item, why))
        return item.in_bytes ? fail(why, "in '%.60s': %s", typed, why->text) : false;
    append_item(list, item);
    return list->values <= MAX_LIST_VALUES ||
           fail(why, "a list is limited to %d values", MAX_LIST_VALUES);
}

/* Expands the ranges in a shape, and adds each result: 1..4x64 gives 1x64, 2x64 and 4x64. */
static bool add_shapes(axis_list *list, char *text, int ranges_left, problem *why) {
    const char *dots = strstr(text, "..");
    if (!dots) return add_item(list, AXIS_SHAPE, text, NULL, why);
    if (!ranges_left) return fail(why, "a shape is limited to %d ranges", MAX_SHAPE_RANGES);
    const char *start = dots, *end = dots + strcspn(dots, "xX");
    while (start > text && tolower((unsigned char)start[-1]) != 'x')
        start--;
    AUTO_FREE char *dimension = text_printf("%.*s", (int)(end - start), start);
    axis_item range = {0};
    if (!parse_item(AXIS_ELEMENTS, dimension, NULL, &range, why) || range.in_bytes)
        return fail(why, "'%.60s' is not a valid shape; a range rises, as in 1..64x8192", text);
    for (int64_t n = range.first; n <= range.last; n = range_next(n, range.last, range.step)) {
        AUTO_FREE char *shape = text_printf("%.*s%" PRId64 "%s", (int)(start - text), text, n, end);
        if (!add_shapes(list, shape, ranges_left - 1, why)) return false;
    }
    return true;
}

/* Returns whether the text up to the next comma is a list of CPU numbers, such as "0-7|8-15". */
static bool is_cpu_list(const char *text) {
    const char after = text[strspn(text, "0123456789-|")];
    return isdigit((unsigned char)*text) && (!after || after == ',' || after == ' ');
}

/* Returns the length of the first --place value in a list. A comma ends the value, with two
 * exceptions: a comma inside parentheses, as in (2,8):(8,1), and a comma between CPU numbers with
 * no space, as in 0,2|1,3. */
static size_t place_length(const char *text) {
    const bool cpus = is_cpu_list(text + strspn(text, " \t"));
    size_t length = 0;
    for (int depth = 0; text[length]; length++) {
        depth += (text[length] == '(') - (text[length] == ')');
        if (text[length] == ',' && depth <= 0 && !(cpus && is_cpu_list(text + length + 1))) break;
    }
    return length;
}

bool axis_list_parse(axis_list *list, axis which, const char *text, place_check_fn *check_place,
                     problem *why) {
    const size_t count_before = list->count;
    AUTO_FREE char *copy = text_printf("%s", text);
    for (char *rest = copy; *rest;) {
        char *value = rest;
        rest += which == AXIS_PLACE ? place_length(rest) : strcspn(rest, ",");
        if (*rest) *rest++ = '\0';
        value = trim(value);
        if (!*value) continue;

        if (which == AXIS_SHAPE ? !add_shapes(list, value, MAX_SHAPE_RANGES, why)
                                : !add_item(list, which, value, check_place, why))
            return false;
    }
    AUTO_FREE char *allowed = axis_allowed(which);
    return list->count > count_before || fail(why, "no value given; allowed: %s", allowed);
}

static void clear_list(axis_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].text);
    free(list->items);
    *list = (axis_list){0};
}

void axis_list_extend(axis_list *list, const axis_list *more) {
    for (size_t i = 0; i < more->count; i++)
        append_item(list, more->items[i]);
}

void sweep_override(sweep_spec *sweep, const sweep_spec *upper) {
    if (upper->lists[AXIS_ELEMENTS].count || upper->lists[AXIS_SHAPE].count) {
        clear_list(&sweep->lists[AXIS_ELEMENTS]);
        clear_list(&sweep->lists[AXIS_SHAPE]);
    }
    for (axis which = 0; which < AXIS_COUNT; which++) {
        const axis_list *list = &upper->lists[which];
        if (!list->count) continue;
        clear_list(&sweep->lists[which]);
        axis_list_extend(&sweep->lists[which], list);
        sweep->lists[which].is_default = list->is_default;
    }
}

void sweep_clear(sweep_spec *sweep) {
    for (axis which = 0; which < AXIS_COUNT; which++)
        clear_list(&sweep->lists[which]);
    free(sweep->title);
    sweep->title = NULL;
}

const char *sweep_title(const sweep_spec *sweep) {
    return sweep->title ? sweep->title : "";
}
