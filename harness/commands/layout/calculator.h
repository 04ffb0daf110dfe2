/* `qcoll layout`: the layout algebra as a calculator. */
#ifndef HARNESS_COMMANDS_LAYOUT_CALCULATOR_H
#define HARNESS_COMMANDS_LAYOUT_CALCULATOR_H

#include "base/base.h"

/* Prints the result of an operation, a layout and perhaps an argument, given as at least one word.
 * `tensor` is for get_slice, and may be NULL. */
bool layout_calculate(char *const *words, size_t count, const char *tensor, problem *why);

#endif
