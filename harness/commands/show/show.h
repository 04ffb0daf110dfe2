/* Prints results as tables. A sweep prints its own tables with the same code. */
#ifndef HARNESS_COMMANDS_SHOW_SHOW_H
#define HARNESS_COMMANDS_SHOW_SHOW_H

#include <stdio.h>

#include "base/words.h"
#include "machine/node_pairs.h"
#include "results/result_reader.h"

/* Adds the names of the file's axes to the keys of `seen`. Fails if they are too many to show. */
bool show_collect_axes(const result_file *file, json_object *seen, problem *why);

#define WIDE_HELP "Print all columns of the tables, even those that do not fit a line"

/* Prints a table for each op of each config section. Cases without a time are left out, and unless
 * `is_wide`, so are the columns that do not fit a line. */
void show_tables(FILE *out, result_file *file, bool is_wide);

/* Prints the best settings for each op, input and size, and how to apply them. Prints nothing and
 * returns false if the sweep varied no setting (tuning, workers or placement). */
bool show_answer(FILE *out, result_file *file);

/* Prints the bandwidths and the latencies between nodes, each as a matrix. */
void show_node_pairs(FILE *out, const node_pair *pairs, size_t count);

/* Prints anything unusual that the sweep found about the host, or says that the host looks normal.
 * Prints nothing if the file has no measurements by which to judge the host. */
void show_host_findings(FILE *out, const result_file *file);

#endif
