/* The history of a region, kept per range of bytes that have always been accessed together.
 * An untouched region of any size is one range. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_RANGES_H
#define HARNESS_COMMANDS_CHECK_SHADOW_RANGES_H

#include "commands/check/shadow/access.h"
#include "commands/check/shadow/budget.h"

typedef struct qc_record {
    qc_access access;
    uint32_t time; /* of its thread; 0 if there was no access */
} qc_record;

typedef struct qc_range {
    size_t first, end;
    struct qc_range *next;
    qc_record write;  /* the last */
    qc_record *reads; /* each thread's last since then */
    size_t read_count, read_capacity;
} qc_range;

typedef struct qc_ranges {
    size_t bytes;
    void *tree; /* of tsearch() */
} qc_ranges;

bool qc_ranges_init(qc_ranges *ranges, qc_budget *budget, size_t bytes);
void qc_ranges_free(qc_ranges *ranges);

/* Cuts ranges so that some cover just first..end-1, and returns the first of them, or NULL if the
 * budget is spent. */
qc_range *qc_ranges_isolate(qc_ranges *ranges, qc_budget *budget, size_t first, size_t end);

/* Joins the isolated ranges from `range` up to `end`, with this write as their whole history. */
void qc_ranges_overwrite(qc_ranges *ranges, qc_budget *budget, qc_range *range, size_t end,
                         const qc_record *write);

bool qc_range_add_read(qc_range *range, qc_budget *budget, const qc_record *read);

#endif
