#include "commands/check/shadow/clocks.h"

#include <string.h>

enum { ORDERED, FENCED, UNRELAXED, ROWS };

static size_t at(const qc_clock *clock, size_t row, int thread) {
    return row * clock->threads + (size_t)thread;
}

qc_clock *qc_clock_create(qc_budget *budget, size_t threads) {
    qc_clock *clock = qc_budget_take(budget, sizeof *clock + ROWS * threads * sizeof(uint32_t));
    if (clock) clock->threads = threads;
    return clock;
}

bool qc_clock_tick(qc_clock *clock, int thread) {
    clock->times[at(clock, UNRELAXED, thread)]++;
    return ++clock->times[at(clock, ORDERED, thread)] != 0;
}

void qc_clock_fence(qc_clock *clock, int thread) {
    clock->times[at(clock, FENCED, thread)] = qc_clock_now(clock, thread);
}

void qc_clock_clear(qc_clock *clock) {
    clock->relaxed = (qc_site){0};
    memset(clock->times, 0, ROWS * clock->threads * sizeof(uint32_t));
}

static void raise_times(uint32_t *restrict times, const uint32_t *restrict other, size_t count) {
    for (size_t i = 0; i < count; i++)
        times[i] = other[i] > times[i] ? other[i] : times[i];
}

void qc_clock_join(qc_clock *clock, const qc_clock *other) {
    raise_times(clock->times, other->times, ROWS * clock->threads);
    if (other->relaxed.file) clock->relaxed = other->relaxed;
}

void qc_clock_join_relaxed(qc_clock *clock, const qc_clock *other, qc_site site) {
    const size_t row = at(clock, UNRELAXED, 0);
    raise_times(clock->times + row, other->times + row, clock->threads);
    clock->relaxed = site;
}

qc_gap qc_clock_gap(const qc_clock *clock, const qc_access *access, uint32_t time) {
    const int thread = access->thread;
    if (clock->times[at(clock, access->streaming ? FENCED : ORDERED, thread)] >= time)
        return QC_GAP_NONE;
    if (clock->times[at(clock, ORDERED, thread)] >= time) return QC_GAP_NO_FENCE;
    return clock->times[at(clock, UNRELAXED, thread)] >= time ? QC_GAP_RELAXED : QC_GAP_NO_EDGE;
}
