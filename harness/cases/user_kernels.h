/* Turns a user's kernel file into a row of `impls`. A kernel takes a spare row when a flag, a
 * config or a result first names it, and keeps that row until the program ends. */
#ifndef HARNESS_CASES_USER_KERNELS_H
#define HARNESS_CASES_USER_KERNELS_H

#include "cases/params.h"

/* ---- Naming a kernel, which loads no code ---- */

/* Says whether a value of --impl is a path and not a name. */
bool is_kernel_path(const char *text);

/* Finds or makes the row of a shared object, which is named after the file. */
bool user_kernel_add(const char *path, case_impl *impl, problem *why);

/* Makes a row for a name that a result holds, unless there is one already or there is no room. */
void user_kernel_add_name(const char *name);

/* ---- Loading a kernel, which runs the file's code and so is only for a child process ---- */

/* Every kernel's row starts as a copy of this one. Its functions load the file on first use. */
extern const impl_info loaded_impl;

/* Loads the kernel, and adds the parameters that it declares to an empty list. */
bool user_kernel_read_params(case_impl impl, param_list *list, problem *why);

#endif
