/* The table of axes: one row serves as flag, config key, help, and part of a case's name. */
#ifndef HARNESS_CASES_AXES_H
#define HARNESS_CASES_AXES_H

#include "cases/case.h"

#define MAX_ELEMENTS (INT64_C(1) << 40)

typedef struct axis_info {
    const char *name;
    const char *help;
    size_t offset, bytes; /* of its number in a bench_case; no bytes for shape and place */

    /* Word i stands for first_word + i; or, on an axis that takes counts too, first_word - i. */
    const char *const *words;
    int first_word;
    int64_t min, max; /* of a count; max is 0 if it takes none */

    const char *default_text; /* where the default depends on other axes */
    bool quiet;               /* left out of a name when at its default */
} axis_info;

extern const axis_info axes[AXIS_COUNT];

/* For every axis but shape and place. */
int64_t case_axis_number(const bench_case *c, axis which);
void case_set_axis_number(bench_case *c, axis which, int64_t number);
bool axis_parse_number(axis which, const char *text, int64_t *number, problem *why);

void case_copy_axis(bench_case *to, const bench_case *from, axis which);

/* What the axis takes, such as "auto, or 1 to 1024". The caller frees it. */
char *axis_allowed(axis which);

#endif
