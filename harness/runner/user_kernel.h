/* A user's kernel, in the child process that alone loads such code. */
#ifndef HARNESS_RUNNER_USER_KERNEL_H
#define HARNESS_RUNNER_USER_KERNEL_H

#include "runner/rank.h"

/* Loads the case's kernel if need be, and fills in all of its call but the length and buffers. */
bool user_call_prepare(user_call *user, const bench_case *c, problem *why);

bool user_call_is_accepted(const user_call *user, size_t elements);

/* On `elements` elements of the buffers, from `first` on. */
void user_call_run(const user_call *user, const operands *o, const buffers *at, size_t first,
                   size_t elements);

/* The tasks TASK_DESCRIBE and TASK_ASK. */
bool describe_user_kernel(const bench_case *c, kernel_description *found, problem *why);
bool ask_user_kernel(const bench_case *c, bool *accepted, problem *why);

/* TASK_TRY: runs the kernel of the rank's case on many lengths, its own among them, and on special
 * values, between guard pages. Wrong values go into `found`. False if it breaks any other rule. */
bool try_user_kernel(rank *self, wrong_elements *found, problem *why);

#endif
