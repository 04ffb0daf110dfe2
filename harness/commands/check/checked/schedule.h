/* Runs many threads of control on the calling thread, in an order that only a seed decides.
 *
 * The runnable thread of the highest priority runs, so some get as far ahead as the protocol lets
 * them while others lag. Priorities change at random, at a rate that varies too. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_SCHEDULE_H
#define HARNESS_COMMANDS_CHECK_CHECKED_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct qc_schedule qc_schedule;
typedef void qc_thread_fn(void *argument);

/* NULL if there is no memory for the stacks. */
qc_schedule *qc_schedule_create(int threads, uint64_t seed);
void qc_schedule_destroy(qc_schedule *schedule);

/* Gives work to a thread that has none. */
void qc_schedule_start(qc_schedule *schedule, int thread, qc_thread_fn *work, void *argument);

/* Returns when no thread can run: true if all have finished, false if some still sleep. */
bool qc_schedule_run(qc_schedule *schedule);

int qc_schedule_current(const qc_schedule *schedule);

/* Draws new priorities, and a new rate at which they change. */
void qc_schedule_shuffle(qc_schedule *schedule);

/* From its next yield, the current thread runs only when no other can. */
void qc_schedule_demote(qc_schedule *schedule);

/* Another thread may run here. */
void qc_schedule_yield(qc_schedule *schedule);

enum { QC_EVERY_CHANNEL = 0 };

/* A channel is any other number. A sleeper must check its condition again when it wakes. */
void qc_schedule_sleep(qc_schedule *schedule, uint64_t channel);
void qc_schedule_wake(qc_schedule *schedule, uint64_t channel);

#endif
