/* The sections of a record that count. A job adds a communicator's section again and again, and may
 * be killed at any byte, so those are the last whole one of each id. */
#ifndef HARNESS_CASES_WORKLOAD_SECTIONS_H
#define HARNESS_CASES_WORKLOAD_SECTIONS_H

#include "base/base.h"

typedef struct record_line {
    char *text; /* without its comment and the white space around it */
    size_t number;
} record_line;

typedef struct record_section {
    record_line *lines; /* all before its `end`; none if a later section has replaced it */
    size_t count;
    char *id; /* NULL if it has none */
} record_section;

typedef struct record_sections {
    record_section *items;
    size_t count;
    size_t cut_short; /* how many were left out for that */
} record_sections;

/* Free them either way. */
bool record_sections_read(const char *path, record_sections *found, problem *why);
void record_sections_free(record_sections *found);

#endif
