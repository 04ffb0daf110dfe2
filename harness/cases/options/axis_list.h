/* Parses and holds the list of values that a sweep gives to each axis. */
#ifndef HARNESS_CASES_OPTIONS_AXIS_LIST_H
#define HARNESS_CASES_OPTIONS_AXIS_LIST_H

#include "cases/options/request.h"

enum { MAX_LIST_VALUES = 4096, MAX_SHAPE_RANGES = 8 };

/* One item of a list: a single value, or a range such as 1K..32M. */
typedef struct axis_item {
    int64_t first, last; /* counts, or WORD_ values */
    int64_t step;        /* 0 means that each value is twice the last */
    bool in_bytes;       /* the numbers are bytes of a rank's input, not elements */
    char *text;          /* the value of a shape or a place, which is not a number */
} axis_item;

typedef struct axis_list {
    axis_item *items;
    size_t count;
    size_t values;   /* how many values the items expand to; a range up to a word counts as one */
    bool is_default; /* the list is the command's default, not the user's */
} axis_list;

/* Checks the syntax of a --place value. It is a callback since cases/ may not include machine/. */
typedef bool place_check_fn(const char *place, problem *why);

/* Adds the comma-separated values of `text`. `check_place` may be NULL. */
bool axis_list_parse(axis_list *list, axis which, const char *text, place_check_fn *check_place,
                     problem *why);

void axis_list_extend(axis_list *list, const axis_list *more);

/* Returns the value that follows `value` in a range, or one above `last` if none does. */
int64_t range_next(int64_t value, int64_t last, int64_t step);

struct sweep_spec {
    char *title;
    axis_list lists[AXIS_COUNT];
};

/* Copies into `sweep` the values of each axis that `upper` sets, replacing its own. Setting
 * elements or shape clears the other, since both give the size. */
void sweep_override(sweep_spec *sweep, const sweep_spec *upper);

/* Frees the sweep's title and lists, but not the struct itself. */
void sweep_clear(sweep_spec *sweep);

#endif
