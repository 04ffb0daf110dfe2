#include "commands/check/checked/schedule.h"

#include <stdlib.h>

#include "base/base.h"
#include "commands/check/checked/fiber.h"
#include "platform/random.h"

typedef enum thread_state { IDLE, RUNNABLE, ASLEEP } thread_state;

typedef struct thread_control {
    thread_state state;
    uint64_t priority;
    uint64_t channel;
    qc_thread_fn *work;
    void *argument;
} thread_control;

struct qc_schedule {
    uint64_t random;
    size_t yields_per_change; /* the mean number of yields between changes of priority */
    bool order_changed;       /* another thread may now have the highest priority */
    int count;
    int current; /* the running fiber, or `count` for the caller of qc_schedule_run() */
    qc_fiber *fibers;
    thread_control threads[];
};

/* A new fiber finds its schedule here, since makecontext() cannot pass a pointer. */
static _Thread_local qc_schedule *running;

static void switch_to_first_in_line(qc_schedule *schedule) {
    const thread_control *threads = schedule->threads;
    int best = schedule->count;
    for (int i = 0; i < schedule->count; i++)
        if (threads[i].state == RUNNABLE &&
            (best == schedule->count || threads[i].priority > threads[best].priority))
            best = i;

    const int previous = schedule->current;
    schedule->current = best;
    schedule->order_changed = false;
    if (best != previous) qc_fiber_switch(&schedule->fibers[previous], &schedule->fibers[best]);
}

static void thread_main(void) {
    qc_fiber_entered();
    qc_schedule *schedule = running;
    thread_control *self = &schedule->threads[schedule->current];
    for (;;) {
        self->work(self->argument);
        self->state = IDLE;
        switch_to_first_in_line(schedule);
    }
}

qc_schedule *qc_schedule_create(int threads, uint64_t seed) {
    qc_schedule *schedule =
        allocate(1, sizeof *schedule + (size_t)threads * sizeof(thread_control));
    schedule->random = seed;
    schedule->count = schedule->current = threads;
    schedule->fibers = allocate((size_t)threads + 1, sizeof(qc_fiber));
    for (int i = 0; i < threads; i++) {
        if (qc_fiber_create(&schedule->fibers[i], thread_main)) continue;
        qc_schedule_destroy(schedule);
        return NULL;
    }
    qc_schedule_shuffle(schedule);
    return schedule;
}

void qc_schedule_destroy(qc_schedule *schedule) {
    if (!schedule) return;
    for (int i = 0; i < schedule->count; i++)
        qc_fiber_destroy(&schedule->fibers[i]);
    free(schedule->fibers);
    free(schedule);
}

static void make_runnable(qc_schedule *schedule, thread_control *thread) {
    thread->state = RUNNABLE;
    schedule->order_changed = true;
}

void qc_schedule_start(qc_schedule *schedule, int thread, qc_thread_fn *work, void *argument) {
    schedule->threads[thread].work = work;
    schedule->threads[thread].argument = argument;
    make_runnable(schedule, &schedule->threads[thread]);
}

bool qc_schedule_run(qc_schedule *schedule) {
    running = schedule;
    switch_to_first_in_line(schedule);
    for (int i = 0; i < schedule->count; i++)
        if (schedule->threads[i].state == ASLEEP) return false;
    return true;
}

int qc_schedule_current(const qc_schedule *schedule) {
    return schedule->current;
}

void qc_schedule_shuffle(qc_schedule *schedule) {
    static const size_t rates[] = {2, 16, 256, SIZE_MAX};
    schedule->yields_per_change = rates[qc_random_below(&schedule->random, COUNT_OF(rates))];
    for (int i = 0; i < schedule->count; i++)
        schedule->threads[i].priority = qc_random_next(&schedule->random);
    schedule->order_changed = true;
}

void qc_schedule_demote(qc_schedule *schedule) {
    schedule->threads[schedule->current].priority = 0;
    schedule->order_changed = true;
}

void qc_schedule_yield(qc_schedule *schedule) {
    if (qc_random_below(&schedule->random, schedule->yields_per_change) == 0) {
        /* Give the running thread a new random priority. It had the highest, so this usually lets
         * another thread run. */
        schedule->threads[schedule->current].priority = qc_random_next(&schedule->random);
        schedule->order_changed = true;
    }
    if (schedule->order_changed) switch_to_first_in_line(schedule);
}

void qc_schedule_sleep(qc_schedule *schedule, uint64_t channel) {
    schedule->threads[schedule->current].state = ASLEEP;
    schedule->threads[schedule->current].channel = channel;
    switch_to_first_in_line(schedule);
}

void qc_schedule_wake(qc_schedule *schedule, uint64_t channel) {
    for (int i = 0; i < schedule->count; i++)
        if (schedule->threads[i].state == ASLEEP &&
            (channel == QC_EVERY_CHANNEL || schedule->threads[i].channel == channel))
            make_runnable(schedule, &schedule->threads[i]);
}
