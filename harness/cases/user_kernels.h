/* Adds users' kernel files to the table of implementations. A kernel is added when a flag, a config
 * or a result first names it, and stays until the program ends. */
#ifndef HARNESS_CASES_USER_KERNELS_H
#define HARNESS_CASES_USER_KERNELS_H

#include "cases/params.h"

/* ---- Naming a kernel, which loads no code ---- */

/* Says whether a value of --impl is a path and not a name. */
bool is_kernel_path(const char *text);

/* Finds or adds the implementation for a kernel file, and names it after the file. */
bool user_kernel_add(const char *path, case_impl *impl, problem *why);

/* Adds a kernel known only by its name in a result file, unless it exists or the table is full. */
void user_kernel_add_name(const char *name);

/* ---- Loading a kernel, which runs the file's code and so is only for a child process ---- */

/* The template for the implementation of a user's kernel. It loads the file on first use. */
extern const impl_info loaded_impl;

/* Loads the kernel, and adds the parameters that it declares to an empty list. */
bool user_kernel_read_params(case_impl impl, param_list *list, problem *why);

#endif
