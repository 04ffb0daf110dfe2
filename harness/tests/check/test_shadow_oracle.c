/* The checker's core against happens-before worked out from its definition: a graph of events,
 * its transitive closure, and every pair of accesses to every byte. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "commands/check/shadow/shadow.h"
#include "platform/random.h"

enum { TRACES = 20000, EVENTS = 40, THREADS = 4, FLAGS = 2, BYTES = 12 };

typedef enum event_kind {
    READ,
    WRITE,
    STREAM,
    FENCE,
    RELEASE,
    ACQUIRE,
    STORE_RELAXED,
    LOAD_RELAXED,
    BARRIER,
} event_kind;

typedef struct event {
    event_kind kind;
    int thread;
    unsigned threads; /* a mask: more than one only for a barrier */
    uint64_t flag;
    size_t first, count;
} event;

typedef struct trace {
    event events[EVENTS];
    uint64_t before[EVENTS];           /* masks of the events that happen before each */
    uint16_t reported[EVENTS][EVENTS]; /* masks of racing bytes, by earlier and later event */
} trace;

static event random_event(uint64_t *random, int threads, size_t access_share) {
    static const event_kind accesses[] = {READ, READ, READ, WRITE, WRITE, STREAM};
    static const event_kind others[] = {FENCE,   RELEASE, RELEASE,      ACQUIRE,      ACQUIRE,
                                        ACQUIRE, BARRIER, LOAD_RELAXED, STORE_RELAXED};
    event e = {.thread = (int)qc_random_below(random, (size_t)threads)};
    e.kind = qc_random_below(random, 10) < access_share ? accesses[qc_random_below(random, 6)]
                                                        : others[qc_random_below(random, 9)];
    e.threads = 1U << e.thread;
    if (e.kind == BARRIER) e.threads |= (unsigned)qc_random_below(random, 1U << threads);
    e.flag = qc_random_below(random, FLAGS);
    e.first = qc_random_below(random, BYTES);
    e.count = qc_random_below(random, BYTES - e.first + 1);
    return e;
}

/* ---- The oracle ---- */

static bool touches(const event *e, size_t byte) {
    return e->kind <= STREAM && byte >= e->first && byte < e->first + e->count;
}

static bool writes(const event *e, size_t byte) {
    return touches(e, byte) && e->kind != READ;
}

static bool observes(const trace *t, int store, int load) {
    const event *events = t->events;
    if (events[store].kind != RELEASE || events[load].kind != ACQUIRE) return false;
    for (int i = store + 1; i < load; i++)
        if ((events[i].kind == RELEASE || events[i].kind == STORE_RELAXED) &&
            events[i].flag == events[load].flag)
            return false;
    return events[store].flag == events[load].flag;
}

static void close_graph(trace *t) {
    for (int b = 0; b < EVENTS; b++)
        for (int a = 0; a < b; a++)
            if ((t->events[a].threads & t->events[b].threads) || observes(t, a, b))
                t->before[b] |= t->before[a] | UINT64_C(1) << a;
}

/* A streaming store takes effect at its thread's next fence, or next store to the same byte. */
static bool is_ordered(const trace *t, int a, int b, size_t byte) {
    const event *events = t->events;
    if (events[a].thread == events[b].thread) return true;
    if (events[a].kind != STREAM) return t->before[b] >> a & 1;
    for (int i = a + 1; i < b; i++)
        if (events[i].thread == events[a].thread &&
            (events[i].kind == FENCE || writes(&events[i], byte)))
            return is_ordered(t, i, b, byte);
    return false;
}

static bool races(const trace *t, int a, int b, size_t byte) {
    const event *earlier = &t->events[a], *later = &t->events[b];
    return touches(earlier, byte) && touches(later, byte) &&
           (earlier->kind != READ || later->kind != READ) && !is_ordered(t, a, b, byte);
}

/* The shadow keeps a byte's last write, and each thread's last read since. */
static bool is_remembered(const trace *t, int a, int b, size_t byte) {
    for (int i = a + 1; i < b; i++) {
        const event *e = &t->events[i];
        if (writes(e, byte)) return false;
        if (touches(e, byte) && t->events[a].kind == READ && e->thread == t->events[a].thread)
            return false;
    }
    return true;
}

/* ---- The checker ---- */

static void note_race(void *context, const qc_finding *finding) {
    if (finding->hazard == QC_NEVER_WRITTEN) return;
    trace *t = context;
    const qc_access *a = &finding->earlier, *b = &finding->later;
    assert_int_equal(finding->hazard, !a->write  ? QC_READ_WRITE
                                      : b->write ? QC_WRITE_WRITE
                                                 : QC_WRITE_READ);
    t->reported[a->label][b->label] |= ((1U << finding->bytes.count) - 1) << finding->bytes.first;
}

static void play_barrier(qc_shadow *shadow, unsigned mask) {
    int threads[THREADS], count = 0;
    for (int thread = 0; thread < THREADS; thread++)
        if (mask >> thread & 1) threads[count++] = thread;
    qc_shadow_barrier(shadow, threads, count);
}

static void play(qc_shadow *shadow, const event *e, int index) {
    const qc_access access = {.thread = e->thread,
                              .label = index,
                              .write = e->kind != READ,
                              .streaming = e->kind == STREAM};
    switch (e->kind) {
    case FENCE: qc_shadow_fence(shadow, e->thread); break;
    case RELEASE: qc_shadow_release(shadow, e->thread, e->flag); break;
    case ACQUIRE: qc_shadow_acquire(shadow, e->thread, e->flag); break;
    case STORE_RELAXED: qc_shadow_store_relaxed(shadow, e->thread, e->flag, access.site); break;
    case LOAD_RELAXED: qc_shadow_load_relaxed(shadow, e->thread, e->flag, access.site); break;
    case BARRIER: play_barrier(shadow, e->threads); break;
    default: assert_true(qc_shadow_access(shadow, (qc_bytes){0, e->first, e->count}, &access));
    }
}

/* Every remembered pair is judged as the oracle does, and forgetting hides no byte's first race. */
static bool compare_byte(const trace *t, size_t byte, uint64_t seed) {
    bool raced = false;
    for (int b = 0; b < EVENTS; b++) {
        bool expected = false, found = false;
        for (int a = 0; a < b; a++) {
            const bool race = races(t, a, b, byte), reported = t->reported[a][b] >> byte & 1;
            if (reported != (race && is_remembered(t, a, b, byte)))
                fail_msg("seed %d: events %d and %d, byte %zu", (int)seed, a, b, byte);
            expected |= race;
            found |= reported;
        }
        if (!raced && expected != found) fail_msg("seed %d: missed event %d", (int)seed, b);
        raced |= expected;
    }
    return raced;
}

static void random_traces_agree_with_the_oracle(void **state) {
    (void)state;
    size_t raced_bytes = 0;
    for (uint64_t seed = 0; seed < TRACES; seed++) {
        trace t = {0};
        uint64_t random = seed;
        qc_shadow *shadow = qc_shadow_create(THREADS, SIZE_MAX, note_race, &t);
        qc_shadow_add_region(shadow, BYTES);
        for (int i = 0; i < EVENTS; i++) {
            t.events[i] = random_event(&random, 2 + (int)(seed % 3), 2 + seed % 5);
            play(shadow, &t.events[i], i);
        }
        qc_shadow_destroy(shadow);
        close_graph(&t);
        for (size_t byte = 0; byte < BYTES; byte++)
            raced_bytes += compare_byte(&t, byte, seed);
    }
    /* Both verdicts must be common, or the agreement says little. */
    assert_in_range(raced_bytes, TRACES * BYTES / 5, TRACES * BYTES * 4 / 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_traces_agree_with_the_oracle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
