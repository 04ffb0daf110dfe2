/* Whether the calling thread has to queue for its CPU, as behind another program. */
#ifndef QC_PLATFORM_CONTENTION_H
#define QC_PLATFORM_CONTENTION_H

#include <stdbool.h>
#include <stdint.h>

/* What the kernel has counted for a thread since it started. */
typedef struct qc_thread_times {
    int64_t running_ns, queued_ns;
} qc_thread_times;

/* Start with all zero. */
typedef struct qc_contention {
    qc_thread_times before; /* at the start of the stretch that is being watched */
    bool is_contended;      /* in the stretch before that */
} qc_contention;

/* Takes a thread's newest times. It is contended if it queued for a third of the time in which it
 * wanted to run, over a stretch of several time slices. */
void qc_contention_update(qc_contention *contention, qc_thread_times now);

/* For the calling thread. The second asks the kernel again, if it has not just done so. */
bool qc_was_contended(void);
bool qc_is_contended(void);

#endif
