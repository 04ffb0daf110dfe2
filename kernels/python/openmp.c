#include "python/openmp.h"

#include <dlfcn.h>

/* The OpenMP runtime's functions are looked up and not linked, since linking could load a second
 * runtime with threads of its own. GCC's, LLVM's and Intel's runtimes all have them. */
static void (*run_team)(void (*member)(void *), void *data, unsigned threads, unsigned flags);
static int (*thread_number)(void), (*team_size)(void);

typedef struct job {
    int workers;
    qc_task_fn *task;
    void *argument;
} job;

static void run_share(void *data) {
    const job *shared = data;
    for (int worker = thread_number(); worker < shared->workers; worker += team_size())
        shared->task(shared->argument, worker);
}

/* Runs the tasks on all of OpenMP's threads, even if there are fewer workers. Asking for a smaller
 * team would make GCC's runtime end the spare threads, and recreate them later. */
static void on_openmp(void *context, int workers, qc_task_fn *task, void *argument) {
    (void)context;
    run_team(run_share, &(job){workers, task, argument}, 0, 0);
}

qc_parallel_fn *find_openmp(void) {
    if (!run_team) {
        *(void **)&thread_number = dlsym(RTLD_DEFAULT, "omp_get_thread_num");
        *(void **)&team_size = dlsym(RTLD_DEFAULT, "omp_get_num_threads");
        *(void **)&run_team = dlsym(RTLD_DEFAULT, "GOMP_parallel");
    }
    return run_team ? on_openmp : NULL;
}
