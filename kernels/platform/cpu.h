/* Describes the CPU that this process runs on. */
#ifndef QC_PLATFORM_CPU_H
#define QC_PLATFORM_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/affinity.h"

enum {
    QC_CACHE_LINE = 64,
    /* CPUs prefetch cache lines in pairs, so variables that different threads write are kept this
     * far apart. */
    QC_LINE_PAIR = 128,
};

typedef struct qc_caches {
    size_t l2_bytes;
    size_t l3_bytes; /* 0 if there is none */
} qc_caches;

typedef enum qc_vendor { QC_VENDOR_OTHER, QC_VENDOR_AMD } qc_vendor;

typedef struct qc_cpu {
    /* The name includes the model numbers, since a hypervisor may hide the brand. */
    char name[128];
    qc_vendor vendor;
    qc_caches caches; /* the size of one cache of each level */
} qc_cpu;

const qc_cpu *qc_cpu_info(void);

/* Records which CPUs share an L3 cache. An AMD EPYC has an L3 cache for every 8 or 16 cores. */
typedef struct qc_l3_map {
    /* For each CPU, the lowest CPU that shares its L3 cache, or -1 if it has none. */
    int16_t first_sharer[QC_MAX_CPUS];
    int caches, cpus;
} qc_l3_map;

/* qc_l3_map_read() reads the map from `root`/sys, so that tests can supply their own files.
 * qc_l3_map_here() returns this host's map. */
void qc_l3_map_read(const char *root, qc_l3_map *map);
const qc_l3_map *qc_l3_map_here(void);

/* Estimates how many L3 caches `threads` threads are spread over. `cpus` holds the CPUs that the
 * threads are known to be allowed on, and may be incomplete. */
int qc_l3_count(const qc_l3_map *map, const qc_cpu_set *cpus, int threads);

/* Prefetches a line for writing, which takes it out of other cores' caches. x86 cores that lack the
 * instruction ignore it. */
static inline void qc_prefetch_to_write(const uint8_t *line) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

#endif
