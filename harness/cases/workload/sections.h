/* Splits a record into its sections, one for each communicator. A job rewrites a section many times
 * and may be killed at any byte, so only the last complete section with each id counts. */
#ifndef HARNESS_CASES_WORKLOAD_SECTIONS_H
#define HARNESS_CASES_WORKLOAD_SECTIONS_H

#include "base/base.h"

typedef struct record_line {
    char *text; /* without its comment and the white space around it */
    size_t number;
} record_line;

typedef struct record_section {
    record_line *lines; /* the lines before `end`; none if a later section has replaced this one */
    size_t count;
    char *id; /* NULL if the section has no id */
} record_section;

typedef struct record_sections {
    record_section *items;
    size_t count;
    size_t cut_short; /* how many sections were left out because they have no `end` */
} record_sections;

/* Reads the sections of a record. Call record_sections_free() even if this fails. */
bool record_sections_read(const char *path, record_sections *found, problem *why);
void record_sections_free(record_sections *found);

#endif
