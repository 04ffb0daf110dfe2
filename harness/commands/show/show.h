/* Results as tables and as CSV. A sweep prints its own through this, as they would be read back. */
#ifndef HARNESS_COMMANDS_SHOW_SHOW_H
#define HARNESS_COMMANDS_SHOW_SHOW_H

#include <stdio.h>

#include "base/words.h"
#include "results/result_reader.h"

/* `qcoll show`. Returns an exit status. */
int show_results(const text_list *paths, bool as_csv);

/* Adds the names of its axes to the keys of `seen`. Fails if they are too many to show. */
bool show_collect_axes(const result_file *file, json_object *seen, problem *why);

/* One table for each op of each config section. Cases without a time are left out. */
void show_tables(FILE *out, result_file *file);

/* One row per case, timed or not. `all_axes` is from show_collect_axes(). */
void show_csv(FILE *out, const result_file *files, size_t count, json_object *all_axes);

#endif
