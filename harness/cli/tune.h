/* The parts of `qcoll tune`. */
#ifndef HARNESS_CLI_TUNE_H
#define HARNESS_CLI_TUNE_H

#include "analysis/tune_plan.h"

/* Prints to stdout what each finished task found. */
void print_tune_plan(const tune_plan *plan, double budget_seconds);
void print_tune_results(const tune_plan *plan);

#endif
