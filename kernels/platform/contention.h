/* Detects whether the calling thread often waits for its CPU, for example because another program
 * runs there. */
#ifndef QC_PLATFORM_CONTENTION_H
#define QC_PLATFORM_CONTENTION_H

#include <stdbool.h>
#include <stdint.h>

/* How long a thread has run, and how long it has waited for a CPU, since it started. */
typedef struct qc_thread_times {
    int64_t running_ns, queued_ns;
} qc_thread_times;

/* Tracks one thread's contention over successive stretches of time. Initialize it to zero. */
typedef struct qc_contention {
    qc_thread_times before; /* the times at the start of the current stretch */
    bool is_contended;      /* whether the thread often queued in the last complete stretch */
} qc_contention;

/* Updates is_contended from a thread's latest times. A thread is contended if, over a stretch of
 * several time slices, it queued for more than a third of the time that it wanted to run. */
void qc_contention_update(qc_contention *contention, qc_thread_times now);

/* Both functions say whether this thread is contended. qc_is_contended() first rereads the thread's
 * times, at most once every 10 ms. qc_was_contended() only returns the last answer. */
bool qc_was_contended(void);
bool qc_is_contended(void);

#endif
