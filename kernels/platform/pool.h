/* A rank's worker threads. Worker 0 is whoever calls. */
#ifndef QC_PLATFORM_POOL_H
#define QC_PLATFORM_POOL_H

#include <stdatomic.h>

#include "platform/error.h"

typedef struct qc_pool qc_pool;

/* `cpus` is as in qc_comm_options, so cpus[0] pins the calling thread. That lasts until the same
 * thread destroys the pool. */
qc_status qc_pool_create(int workers, const int *cpus, qc_pool **pool, qc_warnings *warnings);

/* `inherited` is for the child of a fork(), which has none of the threads. Takes NULL. */
void qc_pool_destroy(qc_pool *pool, bool inherited);

/* Its context is the pool. */
qc_parallel_fn qc_pool_run;

/* Starts a worker's wait for a word to differ from `seen`, and returns how much longer to spin. */
typedef int64_t qc_spin_fn(const void *context, int worker, const _Atomic uint32_t *word,
                           uint32_t seen);

/* From the next task on. Until then, waiting workers sleep at once. */
void qc_pool_set_spin(qc_pool *pool, qc_spin_fn *spin, const void *context);

#endif
