/* Splits a record, the file that a job writes under QCOLL_RECORD, into one section for each
 * communicator. A running job keeps appending newer versions of each section, and may be killed in
 * mid-write. So only the last complete section with each id counts. */
#ifndef HARNESS_CASES_WORKLOAD_SECTIONS_H
#define HARNESS_CASES_WORKLOAD_SECTIONS_H

#include "base/base.h"

typedef struct record_line {
    char *text; /* the line, without any comment or surrounding white space */
    size_t number;
} record_line;

typedef struct record_section {
    /* The section's lines, without the closing "end". Empty if a later section has the same id. */
    record_line *lines;
    size_t count;
    char *id; /* the value of `id=` in the first line, which names the communicator; or NULL */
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
