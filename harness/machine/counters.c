#include "machine/counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/base.h"

/* The clock rate is measured by timing a chain of dependent additions, which take one cycle each.
 * Both operands are registers, since some cores add an immediate in zero cycles. */
#if defined(__x86_64__)
#define ADDITION "add %1, %0"
#elif defined(__aarch64__)
#define ADDITION "add %0, %0, %1"
#endif

#ifdef ADDITION
enum { CHAIN_ADDITIONS = 1024, CHAINS = 32, CLOCK_TRIES = 4 };

double measure_clock_hz(void) {
    double least_seconds = INFINITY;
    uint64_t sum = 0;
    for (int i = 0; i < CLOCK_TRIES; i++) {
        const double start = now_seconds();
        for (int chain = 0; chain < CHAINS; chain++)
            __asm__ volatile(".rept %c2\n" ADDITION "\n.endr"
                             : "+&r"(sum)
                             : "r"(sum | 1), "i"(CHAIN_ADDITIONS));
        least_seconds = fmin(least_seconds, now_seconds() - start);
    }
    return least_seconds > 0 ? CHAINS * CHAIN_ADDITIONS / least_seconds : 0;
}
#else
double measure_clock_hz(void) {
    return 0;
}
#endif

#define READ_MISSES(cache)                                                                         \
    ((cache) | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const struct {
    uint32_t type;
    uint64_t config;
} event_codes[PERF_EVENT_COUNT] = {
    [PERF_CYCLES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    [PERF_INSTRUCTIONS] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    [PERF_L1_MISSES] = {PERF_TYPE_HW_CACHE, READ_MISSES(PERF_COUNT_HW_CACHE_L1D)},
    [PERF_LLC_MISSES] = {PERF_TYPE_HW_CACHE, READ_MISSES(PERF_COUNT_HW_CACHE_LL)},
    [PERF_TLB_MISSES] = {PERF_TYPE_HW_CACHE, READ_MISSES(PERF_COUNT_HW_CACHE_DTLB)},
    [PERF_BRANCH_MISSES] = {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    [PERF_PAGE_FAULTS] = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    [PERF_TASK_CLOCK] = {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
};

thread_counters counters_open(void) {
    thread_counters counters;
    for (int i = 0; i < PERF_EVENT_COUNT; i++) {
        struct perf_event_attr event = {
            .size = sizeof event,
            .type = event_codes[i].type,
            .config = event_codes[i].config,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = true,
            .exclude_kernel = true, /* counting the kernel would need privileges */
            .exclude_hv = true,
        };
        const long file = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
        counters.files[i] = file < 0 ? -errno : (int)file;
    }
    return counters;
}

void counters_start(void) {
    prctl(PR_TASK_PERF_EVENTS_ENABLE, 0, 0, 0, 0);
}

void counters_stop(void) {
    prctl(PR_TASK_PERF_EVENTS_DISABLE, 0, 0, 0, 0);
}

/* Reads an event's count. If there are more events than hardware counters, Linux counts each event
 * for only part of the time, so the count is scaled up to the whole time. */
static double read_count(int file) {
    struct {
        uint64_t count, enabled_ns, running_ns;
    } got;
    if (read(file, &got, sizeof got) != sizeof got || !got.running_ns) return NAN;
    return (double)got.count * (double)got.enabled_ns / (double)got.running_ns;
}

void counters_close(const thread_counters *counters, perf_counts *total) {
    for (int i = 0; i < PERF_EVENT_COUNT; i++) {
        const int file = counters->files[i];
        total->counts[i] += file < 0 ? NAN : read_count(file);
        if (file < 0)
            total->errors[i] = -file;
        else
            close(file);
    }
}
