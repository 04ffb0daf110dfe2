/* A user's kernel can declare parameters, such as `unroll`, for a sweep to vary. Each becomes a new
 * axis when a flag, a config or a result first names it, and stays one until the program ends. */
#ifndef HARNESS_CASES_PARAMS_H
#define HARNESS_CASES_PARAMS_H

#include "cases/case.h"

enum { MAX_KERNEL_PARAMS = 8, MAX_PARAM_VALUES = 128, USER_NAME_BYTES = 48 };

/* The name of a parameter's axis has this prefix, so that it never clashes with a built-in one. */
#define PARAM_PREFIX "param."

/* The name of a parameter or of a kernel is made of these letters. */
#define USER_NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

bool is_user_name(const char *text);

/* An axis and some of its values, of which the first is the default. */
typedef struct axis_values {
    axis which;
    int64_t values[MAX_PARAM_VALUES];
    size_t count;
} axis_values;

bool axis_values_have(const axis_values *list, int64_t value);

/* One implementation's parameters, as plain data that a child process can send. */
typedef struct param_list {
    axis_values items[MAX_KERNEL_PARAMS];
    char names[MAX_KERNEL_PARAMS][USER_NAME_BYTES];
    size_t count;
} param_list;

/* Finds or makes the axis of a parameter. Both functions use names without PARAM_PREFIX. */
bool param_add(const char *name, axis *which, problem *why);
const char *param_name(axis which);

/* Adds a parameter as a kernel declares it, such as "unroll" with the values "4,1,2". */
bool param_list_add(param_list *list, const char *name, const char *values, problem *why);

/* Gives a kernel the parameters that a child process read from its file, and makes their axes. */
bool impl_set_params(case_impl impl, const param_list *list, problem *why);

/* Returns the values that an implementation declares for an axis, or NULL if it declares none. */
const axis_values *impl_param(case_impl impl, axis which);

/* Unsets the parameters that the case's kernel does not declare, and gives unset ones that it does
 * declare their defaults. Does nothing if the kernel's file has not been loaded. */
void settle_params(bench_case *c);

/* Fails if the case has a value that its implementation does not declare. */
bool params_are_valid(const bench_case *c, problem *why);

#endif
