/* Runs many simulated threads on the calling thread, in an order that depends only on a seed.
 *
 * The runnable thread with the highest priority always runs. So some threads get as far ahead as
 * they can without waiting, while others lag. Priorities change at random moments, and how often
 * they change is random too. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_SCHEDULE_H
#define HARNESS_COMMANDS_CHECK_CHECKED_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct qc_schedule qc_schedule;
typedef void qc_thread_fn(void *argument);

/* Returns NULL if there is no memory for the stacks. */
qc_schedule *qc_schedule_create(int threads, uint64_t seed);
void qc_schedule_destroy(qc_schedule *schedule);

/* Gives work to a thread that has none. */
void qc_schedule_start(qc_schedule *schedule, int thread, qc_thread_fn *work, void *argument);

/* Runs the threads until none is runnable. Returns true if all have finished, or false if some are
 * still blocked in qc_schedule_sleep(). */
bool qc_schedule_run(qc_schedule *schedule);

int qc_schedule_current(const qc_schedule *schedule);

/* Draws new priorities, and a new rate at which they change. */
void qc_schedule_shuffle(qc_schedule *schedule);

/* Gives the current thread the lowest priority: after it yields, it runs only if no other can. */
void qc_schedule_demote(qc_schedule *schedule);

/* Marks a point at which the schedule may switch to another thread. */
void qc_schedule_yield(qc_schedule *schedule);

enum { QC_EVERY_CHANNEL = 0 };

/* qc_schedule_sleep() blocks the current thread until `channel` is woken. A channel is any number
 * but QC_EVERY_CHANNEL, which wakes all sleepers. A woken thread must recheck its condition. */
void qc_schedule_sleep(qc_schedule *schedule, uint64_t channel);
void qc_schedule_wake(qc_schedule *schedule, uint64_t channel);

#endif
