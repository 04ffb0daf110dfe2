/* A verdict, for people and for programs. */
#ifndef HARNESS_CHECK_OUTPUT_H
#define HARNESS_CHECK_OUTPUT_H

#include <json.h>

#include "checked/check.h"

/* One line, and then the first findings of each kind. */
void print_verdict(const qc_series *series, const qc_verdict *verdict);

/* Appends the series to one array and its findings to another. */
void append_verdict(const qc_series *series, const qc_verdict *verdict, json_object *all_series,
                    json_object *findings);

#endif
