/* A user's kernel can declare parameters, such as `unroll`, for a sweep to vary. A parameter
 * becomes a new axis when a flag, a config or a result file first names it. The axis lasts until
 * the program ends. */
#ifndef HARNESS_CASES_PARAMS_H
#define HARNESS_CASES_PARAMS_H

#include "cases/case.h"

enum { MAX_KERNEL_PARAMS = 8, MAX_PARAM_VALUES = 128, USER_NAME_BYTES = 48 };

/* The name of a parameter's axis has this prefix, so that it never clashes with a built-in one. */
#define PARAM_PREFIX "param."

/* The characters allowed in the name of a user's kernel or of a parameter. */
#define USER_NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_-"

bool is_user_name(const char *text);

/* An axis and some of its values, of which the first is the default. */
typedef struct axis_values {
    axis which;
    int64_t values[MAX_PARAM_VALUES];
    size_t count;
} axis_values;

bool axis_values_have(const axis_values *list, int64_t value);

/* The parameters that one kernel declares. The struct has no pointers, so that the child process
 * that loads the kernel's file can send it to the parent. */
typedef struct param_list {
    axis_values items[MAX_KERNEL_PARAMS];
    char names[MAX_KERNEL_PARAMS][USER_NAME_BYTES];
    size_t count;
} param_list;

/* param_add() finds or creates a parameter's axis, and param_name() returns the parameter's name.
 * In both, the name is without PARAM_PREFIX. */
bool param_add(const char *name, axis *which, problem *why);
const char *param_name(axis which);

/* Adds a parameter as a kernel declares it, such as "unroll" with the values "4,1,2". */
bool param_list_add(param_list *list, const char *name, const char *values, problem *why);

/* Stores the parameters that a user's kernel declares, and creates an axis for each. `list` comes
 * from the child process that loaded the kernel's file. */
bool impl_set_params(case_impl impl, const param_list *list, problem *why);

/* Returns the values that an implementation declares for an axis, or NULL if it declares none. */
const axis_values *impl_param(case_impl impl, axis which);

/* Makes the case's parameters match its kernel. A parameter that the kernel does not declare
 * becomes PARAM_UNSET. A declared parameter that has no value gets its default. Does nothing if the
 * kernel's file has not been loaded. */
void settle_params(bench_case *c);

/* Fails if a parameter has a value that is not among those that the case's kernel declares. */
bool params_are_valid(const bench_case *c, problem *why);

#endif
