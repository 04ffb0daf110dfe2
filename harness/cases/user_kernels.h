/* Adds users' kernels, which are shared objects given to --impl, to the table of implementations. A
 * kernel is added when a flag, a config or a result file first names it, and stays until the
 * program ends. */
#ifndef HARNESS_CASES_USER_KERNELS_H
#define HARNESS_CASES_USER_KERNELS_H

#include "cases/params.h"

/* ---- Registering a kernel, without loading its code ---- */

/* Says whether a value of --impl is a path and not a name. */
bool is_kernel_path(const char *text);

/* Finds or adds the implementation for a kernel file, and names it after the file. */
bool user_kernel_add(const char *path, case_impl *impl, problem *why);

/* Adds a kernel by name alone, so that a result file that mentions it can be read. The kernel has
 * no shared object, and cannot run. Does nothing if the name is invalid or already in the table, or
 * if the table is full. */
void user_kernel_add_name(const char *name);

/* ---- Loading a kernel. This runs the user's code, so do it only in a child process. ---- */

/* The row that is copied into `impls` for each user's kernel. Its callbacks load the kernel's file
 * on first use. */
extern const impl_info loaded_impl;

/* Loads the kernel, and adds the parameters that it declares to an empty list. */
bool user_kernel_read_params(case_impl impl, param_list *list, problem *why);

#endif
