#include "commands/check/shadow/shadow.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "commands/check/shadow/ranges.h"

/* Each thread has a vector clock of three rows, and a row holds a time for every thread. In the
 * clock of thread A, the time for thread B means:
 *
 *   ORDERED    B's accesses up to this time happen before whatever A does next
 *   FENCED     the same for B's streaming stores, which are ordered only once B has fenced them
 *   UNRELAXED  what ORDERED would be if every relaxed atomic were a release or an acquire; this row
 *              is used only to explain a race */
enum { ORDERED, FENCED, UNRELAXED, ROWS };

/* The vector clock of a thread or a flag. Time zero is before every access. */
typedef struct qc_clock {
    uint64_t flag; /* for a flag's clock, the key that identifies the flag */
    size_t threads;
    qc_site relaxed; /* the last relaxed store or load that was joined into this clock */
    uint32_t times[];
} qc_clock;

struct qc_shadow {
    qc_budget budget;
    qc_finding_fn *report;
    void *context;
    qc_ranges *regions;
    size_t region_count, region_capacity;
    void *flags; /* a tsearch() tree with the clock of each atomic flag */
    size_t threads;
    qc_clock *clocks[];
};

/* ---- Clocks ---- */

static uint32_t *row_of(qc_clock *clock, size_t row) {
    return clock->times + row * clock->threads;
}

static qc_clock *new_clock(qc_shadow *shadow) {
    qc_clock *clock =
        qc_budget_take(&shadow->budget, sizeof *clock + ROWS * shadow->threads * sizeof(uint32_t));
    if (clock) clock->threads = shadow->threads;
    return clock;
}

/* Advances a thread's own time. A thread that has acquired an earlier copy of this clock is then
 * not ordered after this thread's later accesses. If the time overflows, checking stops. */
static void tick(qc_shadow *shadow, int thread) {
    row_of(shadow->clocks[thread], UNRELAXED)[thread]++;
    if (++row_of(shadow->clocks[thread], ORDERED)[thread] == 0) shadow->budget.exhausted = true;
}

static void raise_times(uint32_t *restrict times, const uint32_t *restrict other, size_t count) {
    for (size_t i = 0; i < count; i++)
        times[i] = other[i] > times[i] ? other[i] : times[i];
}

static void join(qc_clock *clock, const qc_clock *other) {
    raise_times(clock->times, other->times, ROWS * clock->threads);
    if (other->relaxed.file) clock->relaxed = other->relaxed;
}

static void join_relaxed(qc_clock *clock, qc_clock *other, qc_site site) {
    raise_times(row_of(clock, UNRELAXED), row_of(other, UNRELAXED), clock->threads);
    clock->relaxed = site;
}

/* ---- Creation ---- */

qc_shadow *qc_shadow_create(int threads, size_t limit_bytes, qc_finding_fn *report, void *context) {
    qc_budget budget = {.limit_bytes = limit_bytes};
    qc_shadow *shadow =
        qc_budget_take(&budget, sizeof *shadow + (size_t)threads * sizeof(qc_clock *));
    if (!shadow) return NULL;
    *shadow = (qc_shadow){budget, report, context, .threads = (size_t)threads};
    for (int thread = 0; thread < threads; thread++) {
        shadow->clocks[thread] = new_clock(shadow);
        if (!shadow->clocks[thread]) {
            qc_shadow_destroy(shadow);
            return NULL;
        }
        tick(shadow, thread);
    }
    return shadow;
}

void qc_shadow_destroy(qc_shadow *shadow) {
    if (!shadow) return;
    for (size_t thread = 0; thread < shadow->threads; thread++)
        free(shadow->clocks[thread]);
    for (size_t region = 0; region < shadow->region_count; region++)
        qc_ranges_free(&shadow->regions[region]);
    free(shadow->regions);
    tdestroy(shadow->flags, free);
    free(shadow);
}

bool qc_shadow_exhausted(const qc_shadow *shadow) {
    return shadow->budget.exhausted;
}

size_t qc_shadow_peak_bytes(const qc_shadow *shadow) {
    return shadow->budget.peak_bytes;
}

void qc_shadow_add_region(qc_shadow *shadow, size_t bytes) {
    if (shadow->region_count == shadow->region_capacity) {
        qc_ranges *regions = qc_budget_grow(&shadow->budget, shadow->regions,
                                            &shadow->region_capacity, sizeof *regions);
        if (!regions) return;
        shadow->regions = regions;
    }
    qc_ranges_init(&shadow->regions[shadow->region_count++], &shadow->budget, bytes);
}

/* ---- Accesses ---- */

static qc_gap gap_between(const qc_shadow *shadow, const qc_record *earlier,
                          const qc_access *later) {
    const int thread = earlier->access.thread;
    const uint32_t time = earlier->time;
    if (time == 0 || thread == later->thread) return QC_GAP_NONE;
    qc_clock *clock = shadow->clocks[later->thread];
    if (row_of(clock, earlier->access.streaming ? FENCED : ORDERED)[thread] >= time)
        return QC_GAP_NONE;
    if (row_of(clock, ORDERED)[thread] >= time) return QC_GAP_NO_FENCE;
    return row_of(clock, UNRELAXED)[thread] >= time ? QC_GAP_RELAXED : QC_GAP_NO_EDGE;
}

static void report(const qc_shadow *shadow, qc_hazard hazard, qc_bytes bytes,
                   const qc_record *earlier, const qc_access *later) {
    qc_finding finding = {.hazard = hazard,
                          .bytes = bytes,
                          .has_earlier = earlier->time != 0,
                          .earlier = earlier->access,
                          .later = *later,
                          .gap = gap_between(shadow, earlier, later)};
    if (finding.gap == QC_GAP_RELAXED) finding.relaxed = shadow->clocks[later->thread]->relaxed;
    shadow->report(shadow->context, &finding);
}

static bool is_result_of(const qc_record *write, uint32_t round) {
    return write->access.result && write->access.round == round;
}

static void judge_read(const qc_shadow *shadow, qc_bytes bytes, const qc_range *range,
                       const qc_access *read) {
    const qc_record *write = &range->write;
    if (gap_between(shadow, write, read)) report(shadow, QC_WRITE_READ, bytes, write, read);
    if (read->result && !is_result_of(write, read->round))
        report(shadow, QC_RESULT_MISSING, bytes, write, read);
    else if (write->time == 0)
        report(shadow, QC_NEVER_WRITTEN, bytes, write, read);
    else if (write->access.round < read->round)
        report(shadow, QC_STALE, bytes, write, read);
}

static void judge_write(const qc_shadow *shadow, qc_bytes bytes, const qc_range *range,
                        const qc_access *write) {
    const qc_record *last = &range->write;
    if (write->result && is_result_of(last, write->round) && last->access.thread != write->thread)
        report(shadow, QC_RESULT_OVERLAP, bytes, last, write);
    else if (gap_between(shadow, last, write))
        report(shadow, QC_WRITE_WRITE, bytes, last, write);
    for (size_t i = 0; i < range->read_count; i++)
        if (gap_between(shadow, &range->reads[i], write))
            report(shadow, QC_READ_WRITE, bytes, &range->reads[i], write);
}

static bool judge_bounds(const qc_shadow *shadow, qc_bytes bytes, const qc_access *access) {
    const size_t region_bytes = shadow->regions[bytes.region].bytes;
    const size_t room = bytes.first < region_bytes ? region_bytes - bytes.first : 0;
    if (bytes.count <= room) return true;
    const qc_bytes outside = {bytes.region, bytes.first + room, bytes.count - room};
    report(shadow, QC_OUT_OF_BOUNDS, outside, &(qc_record){0}, access);
    return false;
}

bool qc_shadow_access(qc_shadow *shadow, qc_bytes bytes, const qc_access *access) {
    if (shadow->budget.exhausted || !judge_bounds(shadow, bytes, access)) return false;
    if (bytes.count == 0) return true;

    qc_ranges *ranges = &shadow->regions[bytes.region];
    const size_t end = bytes.first + bytes.count;
    qc_range *head = qc_ranges_isolate(ranges, &shadow->budget, bytes.first, end);
    if (!head) return false;

    const qc_record record = {*access,
                              row_of(shadow->clocks[access->thread], ORDERED)[access->thread]};
    for (qc_range *range = head; range && range->first < end; range = range->next) {
        const qc_bytes part = {bytes.region, range->first, range->end - range->first};
        (access->write ? judge_write : judge_read)(shadow, part, range, access);
        if (!access->write && !qc_range_add_read(range, &shadow->budget, &record)) return false;
    }
    if (access->write) qc_ranges_overwrite(ranges, &shadow->budget, head, end, &record);
    return true;
}

/* ---- Happens-before edges ---- */

static int compare_flags(const void *left, const void *right) {
    const qc_clock *a = left, *b = right;
    return (a->flag > b->flag) - (a->flag < b->flag);
}

static qc_clock *find_flag(const qc_shadow *shadow, uint64_t flag) {
    qc_clock *const *node = tfind(&(qc_clock){.flag = flag}, &shadow->flags, compare_flags);
    return node ? *node : NULL;
}

/* Returns a flag's clock, reset to zero. A new store to a flag discards the ordering that the
 * previous store offered to readers. */
static qc_clock *cleared_flag(qc_shadow *shadow, uint64_t flag) {
    qc_clock *clock = find_flag(shadow, flag);
    if (clock) {
        clock->relaxed = (qc_site){0};
        memset(clock->times, 0, ROWS * clock->threads * sizeof(uint32_t));
        return clock;
    }
    clock = new_clock(shadow);
    if (!clock) return NULL;
    clock->flag = flag;
    if (tsearch(clock, &shadow->flags, compare_flags)) return clock;
    free(clock);
    shadow->budget.exhausted = true;
    return NULL;
}

void qc_shadow_fence(qc_shadow *shadow, int thread) {
    qc_clock *clock = shadow->clocks[thread];
    row_of(clock, FENCED)[thread] = row_of(clock, ORDERED)[thread];
    tick(shadow, thread);
}

void qc_shadow_release(qc_shadow *shadow, int thread, uint64_t flag) {
    qc_clock *clock = cleared_flag(shadow, flag);
    if (clock) join(clock, shadow->clocks[thread]);
    tick(shadow, thread);
}

void qc_shadow_acquire(qc_shadow *shadow, int thread, uint64_t flag) {
    const qc_clock *clock = find_flag(shadow, flag);
    if (clock) join(shadow->clocks[thread], clock);
}

void qc_shadow_store_relaxed(qc_shadow *shadow, int thread, uint64_t flag, qc_site site) {
    qc_clock *clock = cleared_flag(shadow, flag);
    if (clock) join_relaxed(clock, shadow->clocks[thread], site);
    tick(shadow, thread);
}

void qc_shadow_load_relaxed(qc_shadow *shadow, int thread, uint64_t flag, qc_site site) {
    qc_clock *clock = find_flag(shadow, flag);
    if (clock) join_relaxed(shadow->clocks[thread], clock, site);
}

void qc_shadow_barrier(qc_shadow *shadow, const int *threads, int count) {
    for (int i = 1; i < count; i++)
        join(shadow->clocks[threads[0]], shadow->clocks[threads[i]]);
    for (int i = 1; i < count; i++)
        join(shadow->clocks[threads[i]], shadow->clocks[threads[0]]);
    for (int i = 0; i < count; i++)
        tick(shadow, threads[i]);
}
