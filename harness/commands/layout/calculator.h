/* `qcoll layout`: the layout algebra as a calculator. */
#ifndef HARNESS_COMMANDS_LAYOUT_CALCULATOR_H
#define HARNESS_COMMANDS_LAYOUT_CALCULATOR_H

#include "base/base.h"

/* Prints the result of one operation. `words` holds the operation's name, a layout and perhaps an
 * argument, and `count` is at least 1. `tensor` is the value of --tensor, or NULL. */
bool layout_calculate(char *const *words, size_t count, const char *tensor, problem *why);

#endif
