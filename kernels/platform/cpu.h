/* The CPU that this runs on. */
#ifndef QC_PLATFORM_CPU_H
#define QC_PLATFORM_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/affinity.h"

enum {
    QC_CACHE_LINE = 64,
    QC_LINE_PAIR = 128, /* prefetchers fetch lines in pairs, so flags keep this far apart */
};

typedef struct qc_caches {
    size_t l2_bytes;
    size_t l3_bytes; /* 0 if there is none */
} qc_caches;

typedef enum qc_vendor { QC_VENDOR_OTHER, QC_VENDOR_AMD } qc_vendor;

typedef struct qc_cpu {
    char name[128]; /* tells models apart even where a hypervisor hides their brand */
    qc_vendor vendor;
    qc_caches caches; /* one of each level */
} qc_cpu;

const qc_cpu *qc_cpu_info(void);

/* Which CPUs share an L3 cache. An EPYC has one for every 8 or 16 cores. */
typedef struct qc_l3_map {
    int16_t first_sharer[QC_MAX_CPUS]; /* -1 for a CPU without one */
    int caches, cpus;
} qc_l3_map;

/* `root` goes before /sys. */
void qc_l3_map_read(const char *root, qc_l3_map *map);
const qc_l3_map *qc_l3_map_here(void);

/* How many of the caches serve this many threads, some of which are known to run on `cpus`. */
int qc_l3_count(const qc_l3_map *map, const qc_cpu_set *cpus, int threads);

/* Takes a line from other cores' caches. x86 cores without the instruction pass over it. */
static inline void qc_prefetch_to_write(const uint8_t *line) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

#endif
