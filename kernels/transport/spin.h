/* How long a waiting worker spins before it sleeps.
 *
 * Unless the caller has said, that follows from the CPUs that the ranks' threads may really use.
 * Those can change, and a caller's own threads are unknown when it joins, so each worker looks at
 * its own whenever a wait grows long, and tells the others through its window. It also
 * looks at whether other programs want them. */
#ifndef QC_TRANSPORT_SPIN_H
#define QC_TRANSPORT_SPIN_H

#include "platform/pool.h"
#include "transport/window.h"

enum {
    /* A thread that has to queue for its CPU may be keeping the one that it waits for off it. */
    QC_CONTENDED_SPIN_NS = 5000,
    QC_BRIEF_SPIN_NS = 50000, /* enough for ranks that enter a call together */
    /* About a time slice. After a sleep a hypervisor may wake two ranks on one core; with a shorter
     * spin they then stay there, and put each other to sleep in every call. */
    QC_FULL_SPIN_NS = 4000000,
};

/* The context of these two is the windows, and they run on the worker's thread. */
qc_task_fn qc_note_worker_cpus;
qc_spin_fn qc_spin_start;

/* Also on the worker's thread. */
int64_t qc_spin_ns(const qc_windows *windows, int worker);

/* The CPUs of all the threads that have noted theirs. */
void qc_comm_cpus(const qc_windows *windows, qc_cpu_set *cpus);

/* Warns if something other than `pins`, which may be NULL, makes this rank's threads take turns. */
void qc_warn_if_confined(const qc_windows *windows, const int *pins, qc_warnings *warnings);

#endif
