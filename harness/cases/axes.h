/* An axis is something that a sweep can vary. Its row in this table defines its flag, its key in a
 * config, its help, and its part of a case's name. */
#ifndef HARNESS_CASES_AXES_H
#define HARNESS_CASES_AXES_H

#include "cases/case.h"

#define MAX_ELEMENTS (INT64_C(1) << 40)

/* Tags say what an axis is about, so that no other code needs a list of axes. */
typedef enum axis_tag {
    TAG_INPUT = 1 << 0, /* The axis describes the input, so a tensor file decides it. */
    TAG_SIZE = 1 << 1,
    TAG_FORMAT = 1 << 2,
    TAG_OUTPUT = 1 << 3,
    TAG_TUNING = 1 << 4, /* The axis sets how a call is run, and never changes its bits. */
    TAG_TIMING = 1 << 5, /* The axis sets the conditions that a call is timed under. */
} axis_tag;

typedef struct axis_info {
    const char *name;
    const char *help;
    size_t offset, bytes; /* where a bench_case holds the value; unset for shape and place */

    /* The words that the axis takes. words[i] is stored as first_word + i, or as first_word - i if
     * the axis also takes counts: for chunk, "auto" is 0 and "dynamic" is -1. */
    const char *const *words;
    int first_word;
    const qc_type *types; /* If this is set, words[i] is stored as types[i]. */
    int64_t min, max;     /* These bound a count. An axis that takes no counts has a max of 0. */
    bool is_power_of_two;
    bool has_suffix; /* Its counts are shown with K, M or G. */

    /* The help shows this text if the default depends on other axes. */
    const char *default_text;
    bool quiet; /* A case's name leaves this axis out when it has its default value. */
    bool (*is_quiet_in)(const bench_case *c); /* limits `quiet` to some cases; may be NULL */

    bool (*applies)(const bench_case *c); /* NULL means that the axis applies to every case. */
    unsigned tags;
    const char *resolved_field; /* the result's field for the value that `auto` or a rule chose */
} axis_info;

extern axis_info axes[AXIS_COUNT];

static inline bool axis_is(axis which, unsigned tags) {
    return axes[which].tags & tags;
}

static inline axis_set axes_tagged(unsigned tags) {
    axis_set set;
    for (axis which = 0; which < AXIS_COUNT; which++)
        set.has[which] = axis_is(which, tags);
    return set;
}

/* These functions work on every axis but shape and place, whose values are not single numbers. */
int64_t case_axis_number(const bench_case *c, axis which);
void case_set_axis_number(bench_case *c, axis which, int64_t number);
bool axis_parse_number(axis which, const char *text, int64_t *number, problem *why);

void case_copy_axis(bench_case *to, const bench_case *from, axis which);

/* Describes the values that the axis takes, such as "auto, or 1 to 1024". The caller frees it. */
char *axis_allowed(axis which);

#endif
