/* Which CPUs the calling thread may run on. */
#ifndef QC_PLATFORM_AFFINITY_H
#define QC_PLATFORM_AFFINITY_H

#include <stdbool.h>
#include <stdint.h>

enum { QC_MAX_CPUS = 8192, QC_CPU_WORDS = QC_MAX_CPUS / 64 };

typedef struct qc_cpu_set {
    uint64_t words[QC_CPU_WORDS];
} qc_cpu_set;

static inline bool qc_has_cpu(const qc_cpu_set *set, int cpu) {
    return set->words[cpu / 64] >> cpu % 64 & 1;
}

static inline void qc_add_cpu(qc_cpu_set *set, int cpu) {
    set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

int qc_count_cpus(const qc_cpu_set *set);

/* Reads this thread's allowed CPUs. Returns how many of `set->words` Linux filled, or 0 on
 * failure. */
int qc_allowed_cpus(qc_cpu_set *set);

bool qc_confine_thread(const qc_cpu_set *set);
bool qc_pin_thread(int cpu);

/* These two functions pin and unpin the calling thread, which belongs to the application. Pins
 * nest. Undoing the last pin restores the thread's former CPUs, unless other code has changed its
 * affinity since. */
bool qc_pin_caller(int cpu);
void qc_unpin_caller(void);

/* Finds the CPUs on which unpinned workers may run: those that this thread had before
 * qc_pin_caller(). If there are fewer than `workers`, adds the main thread's CPUs and the CPUs to
 * which OpenMP binds its threads. The added CPUs stay within any limit set by `taskset`. */
void qc_cpus_for_workers(int workers, qc_cpu_set *set);

#endif
