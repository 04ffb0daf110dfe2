/* Users' kernels, and their parameters. Each takes a spare row of `impls` or of `axes` when a flag,
 * a config or a result first names it, and keeps that until the program ends. Naming a kernel loads
 * no code: only the runner does that, in a process of its own. */
#ifndef HARNESS_CASES_USER_KERNELS_H
#define HARNESS_CASES_USER_KERNELS_H

#include "cases/case.h"

enum { MAX_KERNEL_PARAMS = 8, MAX_PARAM_VALUES = 128, USER_NAME_BYTES = 48 };

/* In the name of a parameter's axis, so that it clashes with no axis of any version. */
#define PARAM_PREFIX "param."

/* An axis and some of its values, the default first. */
typedef struct axis_values {
    axis which;
    int64_t values[MAX_PARAM_VALUES];
    size_t count;
} axis_values;

typedef struct user_kernel {
    char name[USER_NAME_BYTES];
    char *path;    /* NULL if only a result has named it */
    bool is_known; /* the runner has read its parameters from the file */
    axis_values params[MAX_KERNEL_PARAMS];
    size_t param_count;
} user_kernel;

static inline bool case_is_users(const bench_case *c) {
    return impls[c->impl].user != NULL;
}

/* Whether a value of --impl is a path. */
bool is_kernel_path(const char *text);

/* The impl of a shared object, which is named after the file. */
bool user_kernel_add(const char *path, case_impl *impl, problem *why);

/* Makes an impl of a name from a result, unless it is one already or there is no room. */
void user_kernel_add_name(const char *name);

/* The axis of a parameter. `name` is without the prefix. */
bool param_add(const char *name, axis *which, problem *why);
const char *param_name(axis which);

/* NULL if the kernel has no such parameter. */
const axis_values *user_kernel_param(const user_kernel *kernel, axis which);

bool axis_values_have(const axis_values *list, int64_t value);

/* Gives the parameters that a known kernel has their defaults, and unsets the others. */
void settle_params(bench_case *c);

/* False, with the reason, if the case has a value that its kernel does not list. */
bool params_are_valid(const bench_case *c, problem *why);

#endif
