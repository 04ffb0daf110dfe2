/* Runs series of calls under the checker, until one has findings. */
#ifndef HARNESS_CHECK_CHECK_H
#define HARNESS_CHECK_CHECK_H

#include "checked/check.h"
#include "options/request.h"

typedef struct check_settings {
    const char *inject;
    int64_t calls;
    int64_t shadow_limit_bytes;
    bool json;
} check_settings;

/* Prints the verdicts, and returns the exit status. */
int check_all(request *asked, const check_settings *settings, qc_fault fault);

#endif
