/* Keeps the last write and the later reads of each byte in a region of memory. Consecutive bytes
 * with the same history share one entry, a range. An untouched region of any size is one range. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_RANGES_H
#define HARNESS_COMMANDS_CHECK_SHADOW_RANGES_H

#include "commands/check/shadow/access.h"
#include "commands/check/shadow/budget.h"

typedef struct qc_record {
    qc_access access;
    uint32_t time; /* the thread's logical time at the access; 0 means no access yet */
} qc_record;

typedef struct qc_range {
    size_t first, end;
    struct qc_range *next;
    qc_record write;  /* the last write */
    qc_record *reads; /* each thread's last read since that write */
    size_t read_count, read_capacity;
} qc_range;

typedef struct qc_ranges {
    size_t bytes;
    void *tree; /* a tsearch() tree of qc_range */
} qc_ranges;

bool qc_ranges_init(qc_ranges *ranges, qc_budget *budget, size_t bytes);
void qc_ranges_free(qc_ranges *ranges);

/* Splits ranges so that a run of them covers exactly the bytes first..end-1. Returns the first of
 * the run, or NULL if the budget is spent. */
qc_range *qc_ranges_isolate(qc_ranges *ranges, qc_budget *budget, size_t first, size_t end);

/* Joins the ranges from `range` up to byte `end` into one, whose whole history is this write. */
void qc_ranges_overwrite(qc_ranges *ranges, qc_budget *budget, qc_range *range, size_t end,
                         const qc_record *write);

bool qc_range_add_read(qc_range *range, qc_budget *budget, const qc_record *read);

#endif
