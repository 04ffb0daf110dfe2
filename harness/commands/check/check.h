/* Runs series of calls under the checker, until one has findings. */
#ifndef HARNESS_COMMANDS_CHECK_CHECK_H
#define HARNESS_COMMANDS_CHECK_CHECK_H

#include <json.h>

#include "cases/options/request.h"
#include "commands/check/checked/check.h"

typedef struct check_settings {
    const char *inject;
    int64_t calls;
    int64_t hosts; /* 0 means 1, 2 and 3 in turn */
    int64_t shadow_limit_bytes;
    bool json;
} check_settings;

/* Checks every series, prints the verdicts, and returns the exit status. */
int check_all(request *asked, const check_settings *settings, qc_fault fault);

/* ---- output.c ---- */

/* Prints one line for the series, and then its first findings of each kind. */
void print_verdict(const qc_series *series, const qc_verdict *verdict);

json_object *series_json(const qc_series *series, const qc_verdict *verdict);

/* Print the end of the output, as text or as JSON. They need only the last verdict, since checking
 * stops at the first with findings. */
void print_check_summary(int64_t seed, qc_fault fault, const qc_verdict *last);
void print_check_json(int64_t seed, qc_fault fault, json_object *all_series,
                      const qc_verdict *last);

#endif
