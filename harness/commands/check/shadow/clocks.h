/* Vector clocks. The clock of a thread or a flag records, for every thread, how much of that
 * thread's past happens before it. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_CLOCKS_H
#define HARNESS_COMMANDS_CHECK_SHADOW_CLOCKS_H

#include "commands/check/shadow/access.h"
#include "commands/check/shadow/budget.h"

typedef struct qc_clock {
    uint64_t flag; /* for a flag's clock, the key that identifies the flag */
    size_t threads;
    qc_site relaxed; /* the last relaxed store or load that was joined into this clock */
    /* Three rows, with a time for each thread. Row 0 is the time up to which the thread's accesses
     * happen before this clock. Row 1 is the same for its streaming stores. Row 2 is what row 0
     * would be if no flag were relaxed, and serves only to explain a race. */
    uint32_t times[];
} qc_clock;

/* Creates a clock at time zero, before every access. */
qc_clock *qc_clock_create(qc_budget *budget, size_t threads);

static inline uint32_t qc_clock_now(const qc_clock *clock, int thread) {
    return clock->times[thread];
}

/* Advances a thread's own time, so that earlier copies of its clock do not cover its later
 * accesses. Returns false on overflow. */
bool qc_clock_tick(qc_clock *clock, int thread);

/* Marks the thread's streaming stores so far as fenced. qc_clock_tick() must follow. */
void qc_clock_fence(qc_clock *clock, int thread);

void qc_clock_clear(qc_clock *clock);
void qc_clock_join(qc_clock *clock, const qc_clock *other);
void qc_clock_join_relaxed(qc_clock *clock, const qc_clock *other, qc_site site);

/* Returns why another thread's access, made at that thread's `time`, does not happen before the
 * clock, or QC_GAP_NONE if it does. */
qc_gap qc_clock_gap(const qc_clock *clock, const qc_access *access, uint32_t time);

#endif
