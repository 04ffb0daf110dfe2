/* Decides how long a waiting worker spins before it sleeps.
 *
 * Unless the option spin_us is set, the time depends on whether the ranks' threads have enough
 * CPUs. Their CPU affinity can change, and threads that the caller supplies are unknown at joining.
 * So whenever a wait grows long, a worker reads its own affinity and publishes it in its window.
 * The worker also checks whether other programs are competing for its CPU. */
#ifndef QC_TRANSPORT_SPIN_H
#define QC_TRANSPORT_SPIN_H

#include "platform/pool.h"
#include "transport/window.h"

enum {
    /* The spin is this short when threads queue for CPUs, as the spinner may be keeping the awaited
     * thread from running. */
    QC_CONTENDED_SPIN_NS = 5000,
    QC_BRIEF_SPIN_NS = 50000, /* covers the wait if the ranks enter a call together */
    /* The full spin is about one scheduler time slice. A hypervisor may wake two sleeping ranks on
     * the same core. With a shorter spin they would stay there, and each would sleep in every call
     * while the other runs. */
    QC_FULL_SPIN_NS = 4000000,
};

/* Both functions take the qc_windows as their context, and must run on the worker's thread.
 * qc_note_worker_cpus() publishes the thread's CPU affinity in the window. qc_spin_start() spins
 * briefly on the awaited word, and returns how many more nanoseconds to spin before sleeping. */
qc_task_fn qc_note_worker_cpus;
qc_spin_fn qc_spin_start;

/* Returns how long a worker is to spin now. It must run on that worker's thread. */
int64_t qc_spin_ns(const qc_windows *windows, int worker);

/* Sets *cpus to the union of the CPU affinities that this host's workers have published. */
void qc_comm_cpus(const qc_windows *windows, qc_cpu_set *cpus);

/* Warns if this rank's unpinned threads have too few CPUs to run at once. pins[w] is the CPU to
 * which worker w is pinned, or -1. `pins` is NULL if no worker is pinned. */
void qc_warn_if_confined(const qc_windows *windows, const int *pins, qc_warnings *warnings);

#endif
