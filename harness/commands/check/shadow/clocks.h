/* Vector clocks: how much of each thread's past a thread, or a flag, comes after. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_CLOCKS_H
#define HARNESS_COMMANDS_CHECK_SHADOW_CLOCKS_H

#include "commands/check/shadow/access.h"
#include "commands/check/shadow/budget.h"

typedef struct qc_clock {
    uint64_t flag; /* the key, if it is a flag's */
    size_t threads;
    qc_site relaxed; /* the last store or load on the way here that was relaxed */
    /* Three times per thread: up to which its accesses are ordered before the owner's, up to which
     * its streaming stores are, and what the first would be if no flag were relaxed. The third
     * only serves to explain a race. */
    uint32_t times[];
} qc_clock;

/* At time zero, before every access. */
qc_clock *qc_clock_create(qc_budget *budget, size_t threads);

static inline uint32_t qc_clock_now(const qc_clock *clock, int thread) {
    return clock->times[thread];
}

/* The thread's later accesses are not covered by copies of its clock so far. False on overflow. */
bool qc_clock_tick(qc_clock *clock, int thread);

/* Must be followed by a tick. */
void qc_clock_fence(qc_clock *clock, int thread);

void qc_clock_clear(qc_clock *clock);
void qc_clock_join(qc_clock *clock, const qc_clock *other);
void qc_clock_join_relaxed(qc_clock *clock, const qc_clock *other, qc_site site);

/* What keeps another thread's access, made at its `time`, from happening before the clock. */
qc_gap qc_clock_gap(const qc_clock *clock, const qc_access *access, uint32_t time);

#endif
