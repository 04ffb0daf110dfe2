/* Measures the machine itself: memory bandwidth, and the latency between two CPUs. */
#include "machine/describe.h"

#include <math.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "platform/cpu.h"
#include "platform/pool.h"

enum { MOST_BATCHES = 101, TRIPS_PER_BATCH = 200, LINE_WORDS = QC_CACHE_LINE / sizeof(uint64_t) };

/* Runs task(argument, thread) on one thread pinned to each of `cpus`. Returns false if the threads
 * cannot be started or pinned. */
static bool run_pinned(const int *cpus, int count, qc_task_fn *task, void *argument) {
    qc_pool *pool;
    qc_warnings unpinned = {""};
    if (qc_pool_create(count, cpus, &pool, &unpinned)) return false;
    if (!*unpinned.text) qc_pool_run(pool, count, task, argument);
    qc_pool_destroy(pool, false);
    return !*unpinned.text;
}

typedef struct reader {
    const volatile uint64_t *words;
    size_t lines;
    double seconds, start, end, bytes;
} reader;

/* Reads one thread's share of the buffer over and over. It loads one word per cache line, which
 * brings in the whole line, so the result does not depend on the vector width. */
static void read_share(void *readers, int thread) {
    reader *r = (reader *)readers + thread;
    const volatile uint64_t *const end = r->words + r->lines * LINE_WORDS;
    r->start = now_seconds();
    do {
        for (const volatile uint64_t *word = r->words; word < end; word += LINE_WORDS)
            (void)*word;
        r->bytes += (double)r->lines * QC_CACHE_LINE;
        r->end = now_seconds();
    } while (r->end - r->start < r->seconds);
}

double probe_bandwidth(const int *cpus, int count, const node_buffer *buffer, double seconds) {
    AUTO_FREE reader *readers = allocate((size_t)count, sizeof *readers);
    const size_t lines = buffer->bytes / QC_CACHE_LINE / (size_t)count;
    for (int i = 0; i < count; i++) {
        readers[i].words = (const uint64_t *)buffer->start + (size_t)i * lines * LINE_WORDS;
        readers[i].lines = lines;
        readers[i].seconds = seconds;
    }
    if (!run_pinned(cpus, count, read_share, readers)) return NAN;
    reader all = readers[0];
    for (int i = 1; i < count; i++) {
        if (readers[i].start < all.start) all.start = readers[i].start;
        if (readers[i].end > all.end) all.end = readers[i].end;
        all.bytes += readers[i].bytes;
    }
    return all.bytes / (all.end - all.start);
}

/* Two threads bounce a counter through `ping` and `pong`. Each field has a pair of cache lines to
 * itself, since prefetchers fetch lines in pairs. A negative `ping` tells the answering thread to
 * stop. */
typedef struct ping_pong {
    alignas(QC_LINE_PAIR) atomic_long ping;
    alignas(QC_LINE_PAIR) atomic_long pong;
    alignas(QC_LINE_PAIR) double batch_seconds[MOST_BATCHES];
    double seconds;
    int batches;
} ping_pong;

static void send_pings(ping_pong *r) {
    const double deadline = now_seconds() + r->seconds;
    long count = 0;
    do {
        const double start = now_seconds();
        for (int trip = 0; trip < TRIPS_PER_BATCH; trip++) {
            atomic_store_explicit(&r->ping, ++count, memory_order_release);
            while (atomic_load_explicit(&r->pong, memory_order_acquire) != count)
                continue;
        }
        r->batch_seconds[r->batches++] = now_seconds() - start;
    } while (r->batches < MOST_BATCHES && (r->batches < 5 || now_seconds() < deadline));
    r->ping = -1;
}

static void answer_pings(ping_pong *r) {
    for (long seen = 0; seen >= 0;) {
        const long ping = atomic_load_explicit(&r->ping, memory_order_acquire);
        if (ping != seen) atomic_store_explicit(&r->pong, ping, memory_order_release);
        seen = ping;
    }
}

static void ping_or_pong(void *flags, int thread) {
    (thread ? answer_pings : send_pings)(flags);
}

double probe_latency(int from_cpu, int to_cpu, double seconds) {
    ping_pong flags = {.seconds = seconds};
    if (!run_pinned((int[]){from_cpu, to_cpu}, 2, ping_or_pong, &flags)) return NAN;
    qsort(flags.batch_seconds, (size_t)flags.batches, sizeof(double), compare_doubles);
    return flags.batch_seconds[flags.batches / 2] / (2 * TRIPS_PER_BATCH);
}
