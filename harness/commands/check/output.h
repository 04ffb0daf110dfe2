/* Prints the checker's verdicts, as text or as JSON. */
#ifndef HARNESS_COMMANDS_CHECK_OUTPUT_H
#define HARNESS_COMMANDS_CHECK_OUTPUT_H

#include <json.h>

#include "commands/check/checked/check.h"

/* Prints a summary of one communicator's calls, and then the first few findings of each kind. */
void print_verdict(const qc_series *series, const qc_verdict *verdict);

json_object *series_json(const qc_series *series, const qc_verdict *verdict);

/* These two functions print the end of the output, as text or as JSON. `last` is the verdict of the
 * last series that ran. It holds all the findings, since checking stops at the first series that
 * has any. */
void print_check_summary(int64_t seed, qc_fault fault, const qc_verdict *last);
void print_check_json(int64_t seed, qc_fault fault, json_object *all_series,
                      const qc_verdict *last);

#endif
