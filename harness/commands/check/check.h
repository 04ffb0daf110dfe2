/* Runs series of calls under the checker, until one has findings. */
#ifndef HARNESS_COMMANDS_CHECK_CHECK_H
#define HARNESS_COMMANDS_CHECK_CHECK_H

#include <json.h>

#include "cases/options/request.h"
#include "commands/check/checked/check.h"

typedef struct check_settings {
    const char *inject;
    int64_t calls;
    int64_t hosts; /* 0 for 1, 2 and 3 */
    int64_t shadow_limit_bytes;
    bool json;
} check_settings;

/* Prints the verdicts, and returns the exit status. */
int check_all(request *asked, const check_settings *settings, qc_fault fault);

/* ---- output.c ---- */

/* One line, and then the first findings of each kind. */
void print_verdict(const qc_series *series, const qc_verdict *verdict);

json_object *series_json(const qc_series *series, const qc_verdict *verdict);

/* These end the output. Only the last verdict can have findings. */
void print_check_summary(int64_t seed, qc_fault fault, const qc_verdict *last);
void print_check_json(int64_t seed, qc_fault fault, json_object *all_series,
                      const qc_verdict *last);

#endif
