/* Parses and holds the list of values that a sweep gives to each axis. */
#ifndef HARNESS_CASES_OPTIONS_AXIS_LIST_H
#define HARNESS_CASES_OPTIONS_AXIS_LIST_H

#include "cases/options/request.h"

enum { MAX_LIST_VALUES = 4096, MAX_SHAPE_RANGES = 8 };

/* One item of a list: a single value, or a range such as 1K..32M. */
typedef struct axis_item {
    /* The ends of the range, which are equal for a single value. An end that depends on the host,
     * such as `cores`, is stored as a WORD_ constant from host_words.h. */
    int64_t first, last;
    int64_t step;  /* the increment; 0 means that the values double */
    bool in_bytes; /* the numbers are bytes of a rank's input, not elements */
    char *text;    /* the value of --shape or --place; NULL for other axes */
} axis_item;

typedef struct axis_list {
    axis_item *items;
    size_t count;
    /* How many values the items expand to. A range that depends on the host, such as `1..cores`,
     * counts as one. */
    size_t values;
    bool is_default; /* the list is the command's default, not the user's */
} axis_list;

/* Checks the syntax of a --place value. */
typedef bool place_check_fn(const char *place, problem *why);

/* Adds the comma-separated values of `text`. `check_place` may be NULL. */
bool axis_list_parse(axis_list *list, axis which, const char *text, place_check_fn *check_place,
                     problem *why);

void axis_list_extend(axis_list *list, const axis_list *more);

/* Returns the value that follows `value` in a range that ends at `last`. At the end of the range,
 * the result is greater than `last`. */
int64_t range_next(int64_t value, int64_t last, int64_t step);

struct sweep_spec {
    char *title;
    axis_list lists[AXIS_COUNT];
};

/* For each axis that `upper` sets, replaces the list in `sweep` with a copy of `upper`'s. Setting
 * either `elements` or `shape` clears the other, since both give the input's size. */
void sweep_override(sweep_spec *sweep, const sweep_spec *upper);

/* Frees the sweep's title and lists, but not the struct itself. */
void sweep_clear(sweep_spec *sweep);

#endif
