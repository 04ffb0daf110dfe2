/* The table of axes. An axis's row in `axes` defines its flag, its key in a config file, its help
 * text, and how it appears in a case's name, such as "all-reduce/impl:qcoll/format:int8/...". */
#ifndef HARNESS_CASES_AXES_H
#define HARNESS_CASES_AXES_H

#include "cases/case.h"

#define MAX_ELEMENTS (INT64_C(1) << 40)

/* Tags sort the axes into categories. Other code can then test for a tag, such as TAG_TUNING, and
 * need not list the axes by name. */
typedef enum axis_tag {
    TAG_INPUT = 1 << 0, /* The axis describes the input. With --data, the files decide it. */
    TAG_SIZE = 1 << 1,
    TAG_FORMAT = 1 << 2,
    TAG_OUTPUT = 1 << 3,
    TAG_TUNING = 1 << 4, /* The axis sets how a call is run, and never changes its output. */
    TAG_TIMING = 1 << 5, /* The axis sets the conditions that a call is timed under. */
} axis_tag;

typedef struct axis_info {
    const char *name;
    const char *help;
    /* The offset and size of the axis's field in bench_case. Both are 0 for `shape` and `place`. */
    size_t offset, bytes;

    /* The named values that the axis takes. words[i] is stored as first_word + i. If the axis also
     * takes numbers, words[i] is stored as first_word - i instead: for `chunk`, "auto" is 0 and
     * "dynamic" is -1. */
    const char *const *words;
    int first_word;
    const qc_type *types; /* If this is set, words[i] is stored as types[i]. */
    /* The range of numbers allowed. `max` is 0 if the axis takes only words. */
    int64_t min, max;
    bool is_power_of_two;
    bool has_suffix; /* The axis's numbers are shown with K, M or G, as in 64K. */

    /* What --help shows as the default, if that depends on other axes: "128 for pt, 32 for mx". */
    const char *default_text;
    bool quiet; /* A case's name leaves this axis out when it has its default value. */
    /* Has the effect of `quiet`, but only in the cases for which it returns true. May be NULL. */
    bool (*is_quiet_in)(const bench_case *c);

    bool (*applies)(const bench_case *c); /* NULL means that the axis applies to every case. */
    unsigned tags;
    /* The field of a result file that records the value really used, such as what `auto` chose. */
    const char *resolved_field;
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

/* These three functions are not for the axes `shape` and `place`, whose values are not numbers. */
int64_t case_axis_number(const bench_case *c, axis which);
void case_set_axis_number(bench_case *c, axis which, int64_t number);
bool axis_parse_number(axis which, const char *text, int64_t *number, problem *why);

void case_copy_axis(bench_case *to, const bench_case *from, axis which);

/* Describes the values that the axis takes, such as "auto, or 1 to 1024". The caller frees it. */
char *axis_allowed(axis which);

#endif
