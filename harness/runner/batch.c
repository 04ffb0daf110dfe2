/* The timed loop. Each rank runs it and reads the clock for itself. */
#include "runner/rank.h"

#include <time.h>

#include "data/verify.h"
#include "runner/call.h"

enum { CALLS_PER_WARM_UP = 8 };

/* Each in-place call sums the output of the previous one, so the values grow. They may double this
 * many times before the input is rewritten. That keeps them far from infinity, near which the
 * kernels take slow paths. */
enum { DOUBLINGS = 48, FP16_DOUBLINGS = 6 };

typedef struct batch {
    rank *self;
    call_fn *call;
    double late_seconds;
    bool one_by_one; /* Each call is prepared, started and timed on its own. */
    bool counts_events;
} batch;

static double thread_cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Busy-waits for --late-us, as a rank that still computes would. A sleep would overshoot. */
static void spin(double seconds) {
    const double end = now_seconds() + seconds;
    while (now_seconds() < end) {
    }
}

/* Waits for the other ranks. The wait is left out of `self->phases`, the time that the calls have
 * spent copying, waiting and reducing. */
static bool barrier(rank *self) {
    const qc_phases phases = self->phases;
    const bool met = self->o.ranks == 1 || qc_barrier(self->comm) == QC_OK;
    self->phases = phases;
    return met;
}

/* Uses two barriers, since a rank that fell asleep in the first wakes up late. All ranks are awake
 * for the second, and so leave it together. */
static bool start_together(rank *self) {
    for (int i = 0; i < 2; i++)
        if (!barrier(self)) return false;
    return true;
}

static void start_counters(void *unused, int worker) {
    (void)unused, (void)worker;
    counters_start();
}

static void stop_counters(void *unused, int worker) {
    (void)unused, (void)worker;
    counters_stop();
}

static bool time_calls(const batch *b, int64_t calls, double *seconds, uint64_t *sent_bytes) {
    if (!start_together(b->self)) return false;
    if (b->counts_events) qc_comm_on_workers(b->self->comm, start_counters, NULL);
    const uint64_t sent_before = qc_comm_sent_bytes(b->self->comm);
    const double start = now_seconds();
    for (int64_t i = 0; i < calls; i++) {
        if (b->late_seconds > 0) spin(b->late_seconds);
        if (!b->call(b->self)) return false;
    }
    *seconds = now_seconds() - start;
    *sent_bytes += qc_comm_sent_bytes(b->self->comm) - sent_before;
    if (b->counts_events) qc_comm_on_workers(b->self->comm, stop_counters, NULL);
    /* The barrier keeps this rank's next work from disturbing ranks that are still being timed. */
    return barrier(b->self);
}

/* Returns how many calls may follow each other before the input must be written again. In place,
 * each call sums the output of the last, so the values grow by a factor of up to `ranks`. */
static int64_t calls_per_input(const operands *o) {
    if (!o->in_place || !o->op->sums || o->ranks == 1) return INT64_MAX;
    const int doublings_per_call = 32 - __builtin_clz((unsigned)o->ranks - 1);
    return (o->output == QC_PLAIN_FP16 ? FP16_DOUBLINGS : DOUBLINGS) / doublings_per_call;
}

/* Rewrites the input and makes one untimed call. The timed calls then start with the caches in the
 * same state as after any other call. */
static bool start_afresh(const batch *b) {
    rank *self = b->self;
    const qc_phases phases = self->phases;
    inputs_fill(&self->values, &self->o, self->index, self->at.inputs[0]);
    const bool called = b->call(self);
    self->phases = phases;
    return called;
}

static bool run(const batch *b, int64_t calls, batch_times *timing) {
    const int64_t period = calls_per_input(&b->self->o), at_once = b->one_by_one ? 1 : period;
    timing->seconds = 0;
    timing->sent_bytes = 0;
    for (int64_t i = 0, count; i < calls; i += count) {
        double seconds;
        count = calls - i < at_once ? calls - i : at_once;
        if (b->self->o.in_place && i % period == 0 && !start_afresh(b)) return false;
        condition_cache(b->self);
        if (!time_calls(b, count, &seconds, &timing->sent_bytes)) return false;
        timing->seconds += seconds;
        if (i < MAX_SINGLE_CALLS) timing->call_seconds[i] = (float)seconds;
    }
    return true;
}

/* Warms up, and measures how long this rank waits for the others. The rank that waits least is the
 * slowest. Waits are measured here because reading the clock would slow small timed calls. */
static bool warm_up(batch b, const rank_task *task, batch_times *timing) {
    const int64_t calls = 1 + task->calls / CALLS_PER_WARM_UP;
    b.call = call_prepare(b.self, task->stores, task->kind == TASK_TIME);
    b.self->phases = (qc_phases){0};
    if (!run(&b, calls, timing)) return false;
    timing->wait_seconds = (double)b.self->phases.wait_ns * 1e-9 / (double)calls;
    return true;
}

static void open_counters(void *counters, int worker) {
    ((thread_counters *)counters)[worker] = counters_open();
}

static bool run_counted(batch b, int64_t calls, batch_times *timing) {
    const int workers = b.self->c.workers;
    AUTO_FREE thread_counters *counters = allocate((size_t)workers, sizeof *counters);
    qc_comm_on_workers(b.self->comm, open_counters, counters);
    b.counts_events = true;
    const bool done = run(&b, calls, timing);
    for (int i = 0; i < workers; i++)
        counters_close(&counters[i], &timing->counters);
    return done;
}

bool time_batch(rank *self, const rank_task *task, batch_times *timing, problem *why) {
    batch b = {
        .self = self,
        .late_seconds = self->index == self->o.ranks - 1 ? self->c.late_us * 1e-6 : 0,
        .one_by_one = self->c.cache != CACHE_WARM || task->kind == TASK_SINGLES,
    };
    if (!warm_up(b, task, timing)) return fail(why, "%s", qc_last_error());

    b.call = call_prepare(self, task->stores, task->kind == TASK_PHASES);
    self->phases = (qc_phases){0};
    const double start = now_seconds(), cpu_start = thread_cpu_seconds();
    if (task->kind == TASK_COUNTERS ? !run_counted(b, task->calls, timing)
                                    : !run(&b, task->calls, timing))
        return fail(why, "%s", qc_last_error());
    timing->cpu_seconds = thread_cpu_seconds() - cpu_start;
    timing->wall_seconds = now_seconds() - start;
    timing->phases = self->phases;
    if (!case_is_collective(&self->c)) timing->clock_hz = measure_clock_hz();
    if (!task->verify || !self->o.in_place) return true;

    /* In-place calls have summed their own output, so make one fresh call to be verified. */
    poison_output(&self->o, self->at.output_buffer, GUARD_BYTES);
    return start_afresh(&b) || fail(why, "%s", qc_last_error());
}
