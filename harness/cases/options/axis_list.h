/* The values that a sweep gives to each axis. */
#ifndef HARNESS_CASES_OPTIONS_AXIS_LIST_H
#define HARNESS_CASES_OPTIONS_AXIS_LIST_H

#include "cases/options/request.h"

enum { MAX_LIST_VALUES = 4096, MAX_SHAPE_RANGES = 8 };

/* Stands for the most workers that a rank can have, as either end of a range. For a parameter of a
 * user's kernel it is both ends, and stands for every value that the kernel declares. */
#define RANGE_ALL INT64_MAX

/* One value or a range of them. */
typedef struct axis_item {
    int64_t first, last;
    int64_t step;  /* 0 doubles */
    bool in_bytes; /* of a rank's input, in place of its elements */
    char *text;    /* for a shape or a place, in place of the numbers */
} axis_item;

typedef struct axis_list {
    axis_item *items;
    size_t count;
    size_t values;   /* a range up to `all` counts as one */
    bool is_default; /* from the command, not from the user */
} axis_list;

/* Whether a place means something. The machine knows, and this part cannot see it. */
typedef bool place_check_fn(const char *place, problem *why);

/* Adds the comma-separated values of `text`. `check_place` may be NULL. */
bool axis_list_parse(axis_list *list, axis which, const char *text, place_check_fn *check_place,
                     problem *why);

void axis_list_extend(axis_list *list, const axis_list *more);

/* The value after `value` in a range that ends at `last`; above `last` when there is none. */
int64_t range_next(int64_t value, int64_t last, int64_t step);

struct sweep_spec {
    char *title;
    axis_list lists[AXIS_COUNT];
};

/* Replaces the lists that `upper` sets. Elements and shape replace each other. */
void sweep_override(sweep_spec *sweep, const sweep_spec *upper);

/* Frees what it holds. */
void sweep_clear(sweep_spec *sweep);

#endif
