/* The parts of `qcoll compare`. */
#ifndef HARNESS_COMPARE_COMPARE_H
#define HARNESS_COMPARE_COMPARE_H

#include "results/comparison.h"

/* These print to stdout. `baseline` is the value of --against, or NULL. */
void print_comparison_table(const comparison *result, const char *baseline);
void print_comparison_markdown(const comparison *result, const char *baseline);
void print_comparison_csv(const comparison *result);
void print_comparison_json(const comparison *result);

/* Reads the last two results that this host saved, the older one first. */
bool read_previous_results(result_file files[2], problem *why);

/* Runs two programs' sweeps in alternation, each round as one repetition in `files`. Stops early,
 * and sets *interrupted, on an interrupt. */
bool run_paired_sweeps(char *const programs[2], char *const *sweep_arguments, size_t argument_count,
                       int rounds, result_file files[2], bool *interrupted, problem *why);

#endif
