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

/* Returns how many of the words this kernel uses; 0 if it will not tell. */
int qc_allowed_cpus(qc_cpu_set *set);

bool qc_confine_thread(const qc_cpu_set *set);
bool qc_pin_thread(int cpu);

/* For a thread of the application's. When each pin that succeeded has been undone, the thread has
 * its CPUs back, unless something else has moved it since. */
bool qc_pin_caller(int cpu);
void qc_unpin_caller(void);

/* The CPUs for workers that this thread starts and does not pin: its own, as before
 * qc_pin_caller(). If those are too few, also the main thread's and OpenMP's, which stay within any
 * `taskset`. */
void qc_cpus_for_workers(int workers, qc_cpu_set *set);

#endif
