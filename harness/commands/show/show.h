/* Prints results as tables. A sweep prints its own tables with the same code. */
#ifndef HARNESS_COMMANDS_SHOW_SHOW_H
#define HARNESS_COMMANDS_SHOW_SHOW_H

#include <stdio.h>

#include "base/words.h"
#include "results/result_reader.h"

/* Adds the names of the file's axes to the keys of `seen`. Fails if they are too many to show. */
bool show_collect_axes(const result_file *file, json_object *seen, problem *why);

/* Prints a table for each op of each config section. Cases without a time are left out. */
void show_tables(FILE *out, result_file *file);

#endif
