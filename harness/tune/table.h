/* The parts of `qcoll tune`. */
#ifndef HARNESS_TUNE_TABLE_H
#define HARNESS_TUNE_TABLE_H

#include "tune/plan.h"

/* Prints to stdout what each finished task found. */
void print_tune_plan(const tune_plan *plan, double budget_seconds);
void print_tune_results(const tune_plan *plan);

#endif
