/* The table of axes: one row serves as flag, config key, help, and part of a case's name. */
#ifndef HARNESS_CASES_AXES_H
#define HARNESS_CASES_AXES_H

#include "cases/case.h"

#define MAX_ELEMENTS (INT64_C(1) << 40)

/* What an axis is about, so that no other code needs a list of axes. */
typedef enum axis_tag {
    TAG_INPUT = 1 << 0, /* a tensor file decides it */
    TAG_SIZE = 1 << 1,
    TAG_FORMAT = 1 << 2,
    TAG_OUTPUT = 1 << 3,
    TAG_TUNING = 1 << 4, /* how the library goes about a call; never changes the bits */
    TAG_TIMING = 1 << 5, /* the conditions that a call is timed under */
} axis_tag;

typedef struct axis_info {
    const char *name;
    const char *help;
    size_t offset, bytes; /* of its number in a bench_case; no bytes for shape and place */

    /* Word i stands for first_word + i; or, on an axis that takes counts too, first_word - i. */
    const char *const *words;
    int first_word;
    int64_t min, max; /* of a count; max is 0 if it takes none */
    bool is_power_of_two;
    bool has_suffix; /* its counts are shown with K, M or G */

    const char *default_text;                 /* where the default depends on other axes */
    bool quiet;                               /* left out of a name when at its default */
    bool (*is_quiet_in)(const bench_case *c); /* or that only in some cases; may be NULL */

    bool (*applies)(const bench_case *c); /* NULL if it always does */
    unsigned tags;
    const char *resolved_field; /* of a result row, which says what `auto` or a rule came to */
} axis_info;

extern axis_info axes[AXIS_COUNT];
extern const bench_case default_case;

/* Whether it has any of these tags. */
static inline bool axis_is(axis which, unsigned tags) {
    return axes[which].tags & tags;
}

static inline axis_set axes_tagged(unsigned tags) {
    axis_set set;
    for (axis which = 0; which < AXIS_COUNT; which++)
        set.has[which] = axis_is(which, tags);
    return set;
}

/* For every axis but shape and place. */
int64_t case_axis_number(const bench_case *c, axis which);
void case_set_axis_number(bench_case *c, axis which, int64_t number);
bool axis_parse_number(axis which, const char *text, int64_t *number, problem *why);

void case_copy_axis(bench_case *to, const bench_case *from, axis which);

/* What the axis takes, such as "auto, or 1 to 1024". The caller frees it. */
char *axis_allowed(axis which);

#endif
