/* A pool of a rank's worker threads. Worker 0 is the calling thread, and the rest are helpers. */
#ifndef QC_PLATFORM_POOL_H
#define QC_PLATFORM_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "platform/error.h"

/* Starts a thread with all signals blocked, so that signals go to the application's threads. On
 * failure, the error message is "cannot WHAT: " and the reason. */
qc_status qc_start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                          const char *what);

typedef struct qc_pool qc_pool;

/* Starts the helpers, and pins worker w to cpus[w] unless `cpus` is NULL or that entry is -1. The
 * calling thread stays pinned until it destroys the pool. */
qc_status qc_pool_create(int workers, const int *cpus, qc_pool **pool, qc_warnings *warnings);

/* Stops the helpers and frees the pool, which may be NULL. Set `inherited` in the child of a
 * fork(), where the helpers do not exist. */
void qc_pool_destroy(qc_pool *pool, bool inherited);

/* Runs a task on the pool's workers. Pass the pool as `context`. */
qc_parallel_fn qc_pool_run;

/* Called when a worker starts to wait for `word` to differ from `seen`. Returns how many
 * nanoseconds the worker should spin before it sleeps. The function may also spin briefly before it
 * returns. */
typedef int64_t qc_spin_fn(const void *context, int worker, const _Atomic uint32_t *word,
                           uint32_t seen);

/* Sets how waiting workers spin, from the next task on. Until it is called, they sleep at once. */
void qc_pool_set_spin(qc_pool *pool, qc_spin_fn *spin, const void *context);

#endif
