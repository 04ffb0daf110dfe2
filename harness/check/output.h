/* A verdict, for people and for programs. */
#ifndef HARNESS_CHECK_OUTPUT_H
#define HARNESS_CHECK_OUTPUT_H

#include <json.h>

#include "checked/check.h"

/* One line, and then the first findings of each kind. */
void print_verdict(const qc_series *series, const qc_verdict *verdict);

json_object *series_json(const qc_series *series, const qc_verdict *verdict);

/* These end the output. Only the last verdict can have findings. */
void print_check_summary(int64_t seed, qc_fault fault, const qc_verdict *last);
void print_check_json(int64_t seed, qc_fault fault, json_object *all_series,
                      const qc_verdict *last);

#endif
