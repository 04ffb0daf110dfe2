/* Formats counts, sizes and times for people to read. */
#ifndef HARNESS_BASE_UNITS_H
#define HARNESS_BASE_UNITS_H

#include "base/base.h"

typedef struct short_text {
    char text[32];
} short_text;

PRINTF_LIKE(1) short_text short_printf(const char *format, ...);

short_text show_count(uint64_t count);    /* exact: "64K", "1000" */
short_text show_bytes(double bytes);      /* "1.50 GiB" */
short_text show_time(double seconds);     /* three digits: "12.3 us" */
short_text show_duration(double seconds); /* "1 min 20 s" */

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

#endif
