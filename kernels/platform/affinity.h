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

/* Reads this thread's allowed CPUs. Returns how many words of the set Linux uses; 0 on failure. */
int qc_allowed_cpus(qc_cpu_set *set);

bool qc_confine_thread(const qc_cpu_set *set);
bool qc_pin_thread(int cpu);

/* Pin and unpin a thread that belongs to the application. Pins nest: when the last one is undone,
 * the thread gets its former CPUs back, unless something else has moved it since. */
bool qc_pin_caller(int cpu);
void qc_unpin_caller(void);

/* Finds the CPUs for unpinned workers: those that this thread had before it was pinned. If they are
 * fewer than `workers`, it adds the main thread's and OpenMP's, which obey any `taskset`. */
void qc_cpus_for_workers(int workers, qc_cpu_set *set);

#endif
