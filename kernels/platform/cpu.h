/* The CPU that this runs on. */
#ifndef QC_PLATFORM_CPU_H
#define QC_PLATFORM_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    QC_CACHE_LINE = 64,
    QC_LINE_PAIR = 128, /* prefetchers fetch lines in pairs, so flags keep this far apart */
    QC_MAX_CPUS = 8192,
};

typedef struct qc_cpu {
    char name[128]; /* tells models apart even where a hypervisor hides their brand */
    size_t l2_bytes;
    size_t l3_bytes; /* of one instance; 0 if there is none */
} qc_cpu;

const qc_cpu *qc_cpu_info(void);

/* Takes a line from other cores' caches. x86 cores without the instruction pass over it. */
static inline void qc_prefetch_to_write(const uint8_t *line) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

typedef struct qc_cpu_set {
    uint64_t words[QC_MAX_CPUS / 64];
} qc_cpu_set;

/* These two act on the calling thread, and set errno when they return false. */
bool qc_allowed_cpus(qc_cpu_set *set);
bool qc_pin_thread(int cpu);

#endif
