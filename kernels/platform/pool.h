/* A rank's worker threads. Worker 0 is whoever calls. */
#ifndef QC_PLATFORM_POOL_H
#define QC_PLATFORM_POOL_H

#include "platform/error.h"

typedef struct qc_pool qc_pool;

/* Idle workers spin for spin_ns and then sleep. `cpus` may be NULL; cpus[0] is not looked at. */
qc_status qc_pool_create(int workers, const int *cpus, int64_t spin_ns, qc_pool **pool,
                         qc_warnings *warnings);
void qc_pool_destroy(qc_pool *pool);

/* Its context is the pool. */
qc_parallel_fn qc_pool_run;

/* Pins the calling thread unless `cpu` is negative, and warns if it cannot. */
void qc_pin_worker(int cpu, qc_warnings *warnings);

#endif
