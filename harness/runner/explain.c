/* Fills in the figures that help to explain a repetition's time, such as rates and perf
 * counters. */
#include "runner/leader.h"

#include <errno.h>
#include <math.h>
#include <string.h>

void note_slowest_rank(const runner *r, const bench_case *c, sample *result) {
    if (!case_uses_windows(c) || c->ranks < 2) return;
    double least = INFINITY, most = 0;
    for (int i = 0; i < c->ranks; i++) {
        const double waited = r->replies[i].timing.wait_seconds;
        if (waited < least) sample_set(result, METRIC_SLOWEST_RANK, i);
        least = fmin(least, waited);
        most = fmax(most, waited);
    }
    sample_set(result, METRIC_SLOWEST_BY, (most - least) * 1e9);
}

void note_traffic(const runner *r, const rank_task *task, sample *result) {
    if (!case_is_collective(&task->c)) return;
    const int *host_of = r->launches[task->c.launch].ranks->host_of;
    uint64_t by_host[QC_MAX_RANKS] = {0}, most = 0;
    for (int i = 0; i < task->c.ranks; i++)
        most = qc_max(most, by_host[host_of[i]] += r->replies[i].timing.sent_bytes);
    const double calls = (double)task->calls;
    sample_set_nonzero(result, METRIC_WIRE_BYTES, (double)r->replies[0].timing.sent_bytes / calls);
    sample_set_nonzero(result, METRIC_HOST_SENT_BYTES, (double)most / calls);
}

static void note_kernel(const runner *r, const bench_case *c, sample *result) {
    const int workers = result->tuning.active_workers;
    const double cycles = result->seconds * sample_get(result, METRIC_CLOCK_HZ) * workers;
    if (c->elements) sample_set(result, METRIC_CYCLES_PER_ELEMENT, cycles / (double)c->elements);
    const bool bypasses = c->cache == CACHE_COLD || result->tuning.store == QC_STORE_STREAM ||
                          result->tuning.store == QC_STORE_STREAM_ALL;
    const int level =
        machine_cache_level(r->host, r->replies->found.cpus, workers, (size_t)result->bytes);
    if (level < 0) return;
    if (bypasses || !level)
        snprintf(result->cache_level, sizeof result->cache_level, "memory");
    else
        snprintf(result->cache_level, sizeof result->cache_level, "L%d", level);
}

/* Sets the algorithm bandwidth and the bus bandwidth, as NVIDIA's nccl-tests define them. */
static void note_bandwidths(const bench_case *c, sample *result) {
    const operands o = operands_of(c);
    const size_t bytes = algorithm_bytes(&o);
    if (!bytes) return;
    const double algbw = (double)bytes / result->seconds;
    sample_set(result, METRIC_ALGBW, algbw);
    sample_set(result, METRIC_BUSBW, algbw * o.routes->bus_factor(o.ranks));
}

void note_rates(const runner *r, const bench_case *c, sample *result) {
    sample_set(result, METRIC_BYTES_PER_SECOND, result->bytes / result->seconds);
    if (case_is_collective(c))
        note_bandwidths(c, result);
    else
        note_kernel(r, c, result);
}

static const char *perf_error_text(int error) {
    if (error == EACCES || error == EPERM)
        return "perf events are denied here, by kernel.perf_event_paranoid or a container's policy";
    if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV || error == ENOSYS)
        return "this system has no such perf events, as is usual in a virtual machine";
    return strerror(error);
}

_Static_assert(METRIC_PERF_TASK_CLOCK - METRIC_PERF_CYCLES + 1 == PERF_EVENT_COUNT,
               "each perf event has a metric");

void note_counters(runner *r, const rank_task *task, sample *result) {
    const int ranks = operands_of(&task->c).ranks;
    AUTO_FREE char *missing = NULL;
    int error = 0;
    for (int event = 0; event < PERF_EVENT_COUNT; event++) {
        const metric which = METRIC_PERF_CYCLES + event;
        int own_error = 0;
        double mean = 0;
        for (int i = 0; i < ranks; i++) {
            const perf_counts *found = &r->replies[i].timing.counters;
            mean += found->counts[event] / ranks / (double)task->calls;
            if (found->errors[event]) error = own_error = found->errors[event];
        }
        sample_set(result, which, mean);
        if (own_error) text_append(&missing, "%s%s", missing ? ", " : "", metrics[which].title);
    }
    if (!missing) return;
    AUTO_FREE char *line = text_printf("--counters: no %s: %s", missing, perf_error_text(error));
    say_once(r, line);
}
