#include "platform/pool.h"

#include <errno.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "platform/cpu.h"
#include "platform/wait.h"

typedef struct counter {
    alignas(QC_LINE_PAIR) _Atomic uint32_t value;
    alignas(QC_LINE_PAIR) _Atomic uint32_t sleepers;
} counter;

typedef struct helper {
    counter assigned, finished;
    qc_pool *pool;
    pthread_t thread;
    int worker;
} helper;

typedef struct spinner {
    qc_spin_fn *spin;
    const void *context;
} spinner;

struct qc_pool {
    qc_task_fn *task; /* NULL tells the helpers to exit */
    void *argument;
    spinner waits;
    bool pinned_creator;
    pthread_t creator;
    int helper_count;
    helper helpers[];
};

static void await_count(counter *count, uint32_t wanted, spinner waits, int worker) {
    while (atomic_load_explicit(&count->value, memory_order_acquire) != wanted) {
        const int64_t spin_ns =
            waits.spin ? waits.spin(waits.context, worker, &count->value, wanted - 1) : 0;
        if (!qc_spin_while(&count->value, wanted - 1, spin_ns))
            qc_sleep_while(&count->value, wanted - 1, &count->sleepers, QC_FOREVER_NS);
    }
}

static void *serve(void *argument) {
    helper *self = argument;
    const qc_pool *pool = self->pool;
    spinner waits = {0};
    for (uint32_t tasks = 1;; tasks++) {
        await_count(&self->assigned, tasks, waits, self->worker);
        if (!pool->task) return NULL;
        waits = pool->waits;
        pool->task(pool->argument, self->worker);
        atomic_store_explicit(&self->finished.value, tasks, memory_order_release);
        qc_wake_sleepers(&self->finished.value, &self->finished.sleepers);
    }
}

static uint32_t assigned_tasks(const helper *h) {
    return QC_LOAD(&h->assigned.value);
}

static void assign(qc_pool *pool, int helper_count, qc_task_fn *task, void *argument) {
    pool->task = task;
    pool->argument = argument;
    helper *const end = pool->helpers + helper_count;
    /* Store all the counters before waking any helper, so that the stores' cache misses overlap. */
    for (helper *h = pool->helpers; h < end; h++)
        atomic_store_explicit(&h->assigned.value, assigned_tasks(h) + 1, memory_order_release);
    for (helper *h = pool->helpers; h < end; h++)
        qc_wake_sleepers(&h->assigned.value, &h->assigned.sleepers);
}

void qc_pool_run(void *context, int workers, qc_task_fn *task, void *argument) {
    qc_pool *pool = context;
    assign(pool, workers - 1, task, argument);
    task(argument, 0);
    for (helper *h = pool->helpers; h < pool->helpers + workers - 1; h++)
        await_count(&h->finished, assigned_tasks(h), pool->waits, 0);
}

void qc_pool_set_spin(qc_pool *pool, qc_spin_fn *spin, const void *context) {
    pool->waits = (spinner){spin, context};
}

typedef struct placing {
    const int *cpus;
    qc_cpu_set free_cpus;
    bool pinned[QC_MAX_WORKERS];
} placing;

static void place_worker(void *argument, int worker) {
    placing *plan = argument;
    const int cpu = plan->cpus ? plan->cpus[worker] : -1;
    plan->pinned[worker] = cpu >= 0 && (worker ? qc_pin_thread(cpu) : qc_pin_caller(cpu));
    if (worker && !plan->pinned[worker]) qc_confine_thread(&plan->free_cpus);
}

static void place_workers(qc_pool *pool, const int *cpus, qc_warnings *warnings) {
    const int workers = 1 + pool->helper_count;
    placing plan = {.cpus = cpus};
    qc_cpus_for_workers(workers, &plan.free_cpus);
    qc_pool_run(pool, workers, place_worker, &plan);
    pool->creator = pthread_self();
    pool->pinned_creator = plan.pinned[0];
    for (int worker = 0; cpus && worker < workers; worker++)
        if (cpus[worker] >= 0 && !plan.pinned[worker])
            qc_warn(warnings, "cannot pin a worker to CPU %d, so it is left free", cpus[worker]);
}

qc_status qc_start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                          const char *what) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return error ? qc_fail_errno(what) : QC_OK;
}

qc_status qc_pool_create(int workers, const int *cpus, qc_pool **pool, qc_warnings *warnings) {
    const size_t bytes = sizeof(qc_pool) + (size_t)(workers - 1) * sizeof(helper);
    qc_pool *made = aligned_alloc(alignof(qc_pool), bytes);
    if (!made) return qc_fail_errno("allocate the workers");
    memset(made, 0, bytes);

    for (; made->helper_count < workers - 1; made->helper_count++) {
        helper *h = &made->helpers[made->helper_count];
        *h = (helper){.pool = made, .worker = made->helper_count + 1};
        const qc_status status = qc_start_thread(&h->thread, serve, h, "start a worker thread");
        if (!status) continue;
        qc_pool_destroy(made, false);
        return status;
    }
    place_workers(made, cpus, warnings);
    *pool = made;
    return QC_OK;
}

void qc_pool_destroy(qc_pool *pool, bool inherited) {
    if (!pool) return;
    if (inherited) pool->helper_count = 0;
    assign(pool, pool->helper_count, NULL, NULL);
    for (int i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i].thread, NULL);
    if (pool->pinned_creator && pthread_equal(pool->creator, pthread_self())) qc_unpin_caller();
    free(pool);
}
