/* What `qcoll tune` prints to stdout. */
#ifndef HARNESS_TUNE_TABLE_H
#define HARNESS_TUNE_TABLE_H

#include "tune/plan.h"

/* For --dry-run. */
void print_tune_plan(const tune_plan *plan, double budget_seconds);

void print_tune_results(const tune_plan *plan);

#endif
