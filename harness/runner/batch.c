#include "runner/batch.h"

#include <time.h>

#include "runner/cache.h"
#include "runner/call.h"

enum { CALLS_PER_WARM_UP = 8 };

typedef struct batch {
    rank *self;
    call_fn *call;
    double late_seconds;
    bool one_by_one; /* each call is prepared, started together and timed on its own */
} batch;

static double thread_cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A late rank is one that still computes, so it spins. A sleep would also overshoot. */
static void spin(double seconds) {
    const double end = now_seconds() + seconds;
    while (now_seconds() < end) {
    }
}

/* The phases are those of the calls alone. */
static bool barrier(rank *self) {
    const qc_phases phases = self->phases;
    const bool met = self->o.ranks == 1 || qc_barrier(self->comm) == QC_OK;
    self->phases = phases;
    return met;
}

/* A rank that slept in the first barrier leaves it late; all are awake for the second. */
static bool start_together(rank *self) {
    for (int i = 0; i < 2; i++)
        if (!barrier(self)) return false;
    return true;
}

static bool time_calls(const batch *b, int64_t calls, double *seconds) {
    if (!start_together(b->self)) return false;
    const double start = now_seconds();
    for (int64_t i = 0; i < calls; i++) {
        if (b->late_seconds > 0) spin(b->late_seconds);
        if (!b->call(b->self)) return false;
    }
    *seconds = now_seconds() - start;
    /* No rank replies, or prepares its next call, while another is still being timed. */
    return barrier(b->self);
}

static bool run(const batch *b, int64_t calls, batch_times *timing) {
    if (!b->one_by_one) return time_calls(b, calls, &timing->seconds);
    timing->seconds = 0;
    for (int64_t i = 0; i < calls; i++) {
        double seconds;
        condition_cache(b->self);
        if (!time_calls(b, 1, &seconds)) return false;
        timing->seconds += seconds;
        if (i < MAX_SINGLE_CALLS) timing->call_seconds[i] = (float)seconds;
    }
    return true;
}

bool time_batch(rank *self, const rank_task *task, batch_times *timing, problem *why) {
    const batch b = {
        .self = self,
        .call = call_prepare(self, task->trial, task->kind == TASK_PHASES),
        .late_seconds = self->index == self->o.ranks - 1 ? self->c.late_us * 1e-6 : 0,
        .one_by_one = self->c.cache != CACHE_WARM || task->kind == TASK_SINGLES,
    };
    if (!run(&b, 1 + task->calls / CALLS_PER_WARM_UP, timing))
        return fail(why, "%s", qc_last_error());

    self->phases = (qc_phases){0};
    const double start = now_seconds(), cpu_start = thread_cpu_seconds();
    if (!run(&b, task->calls, timing)) return fail(why, "%s", qc_last_error());
    timing->cpu_seconds = thread_cpu_seconds() - cpu_start;
    timing->wall_seconds = now_seconds() - start;
    timing->phases = self->phases;
    return true;
}
