/* How long a waiting worker spins before it sleeps.
 *
 * Unless the option spin_us says, that follows from the CPUs that the ranks' threads may really
 * use. Those can change, and a caller's own threads are unknown when it joins. So whenever a wait
 * grows long, a worker looks at its own CPUs and tells the others through its window. It also looks
 * at whether other programs are competing for them. */
#ifndef QC_TRANSPORT_SPIN_H
#define QC_TRANSPORT_SPIN_H

#include "platform/pool.h"
#include "transport/window.h"

enum {
    /* The spin is this short when threads queue for CPUs, as the spinner may be keeping the awaited
     * thread from running. */
    QC_CONTENDED_SPIN_NS = 5000,
    QC_BRIEF_SPIN_NS = 50000, /* enough for ranks that enter a call together */
    /* The full spin is about a time slice. After a sleep a hypervisor may wake two ranks on one
     * core; with a shorter spin they then stay there, and put each other to sleep in every call. */
    QC_FULL_SPIN_NS = 4000000,
};

/* Both functions take the qc_windows as context, and run on the worker's thread. The first notes
 * its CPUs in its window. The second spins briefly, and returns how much longer to spin. */
qc_task_fn qc_note_worker_cpus;
qc_spin_fn qc_spin_start;

/* Returns how long a worker is to spin now. It must run on that worker's thread. */
int64_t qc_spin_ns(const qc_windows *windows, int worker);

/* Gives the union of the CPUs that the communicator's threads have noted. */
void qc_comm_cpus(const qc_windows *windows, qc_cpu_set *cpus);

/* Warns if this rank's unpinned threads have too few CPUs to run at once. `pins` may be NULL. */
void qc_warn_if_confined(const qc_windows *windows, const int *pins, qc_warnings *warnings);

#endif
