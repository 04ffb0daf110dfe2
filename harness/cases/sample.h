/* The measurements from one repetition of a case. */
#ifndef HARNESS_CASES_SAMPLE_H
#define HARNESS_CASES_SAMPLE_H

#include <math.h>

#include "cases/metrics.h"
#include "tuning/tuning.h"

typedef struct sample {
    double seconds;     /* wall time per call on the slowest rank */
    double cpu_seconds; /* CPU time per call of rank 0's first worker */
    int64_t iterations;
    double bytes; /* one rank's input and output in one call */

    bool verified;           /* the output was checked; false for the `roofline` baseline */
    uint64_t wrong;          /* elements that differ from the oracle's */
    const char *first_wrong; /* describes the first wrong element, or NULL; do not free it */

    /* Why a user's kernel could not be timed, or NULL. If it is set, no other field is. The sample
     * does not own the text. */
    const char *failure;

    /* The settings that were really used, with `auto` resolved. A setting that does not apply to
     * the case is zero. */
    qc_tuning tuning;
    qc_isa isa;
    bool from_profile;

    /* The CPUs and NUMA nodes that the ranks really used. Bars separate ranks: "0-3|4-7". */
    char cpus[1024];
    char memory_nodes[256];
    bool unbound;     /* the system refused to pin a thread or to bind memory */
    bool shared_cpus; /* two workers shared a CPU, or the workers exceeded the CPU quota */
    /* The nearest level that holds a kernel's data: "L1", "L2" and so on, or "memory". It is "" for
     * a collective, or if the caches' sizes are unknown. */
    char cache_level[16];

    /* Use sample_set() and sample_get() for the metrics. */
    bool is_measured[METRIC_COUNT];
    double values[METRIC_COUNT];
} sample;

/* Returns the case with the settings that really ran in place of those that it asked for. */
static inline bench_case case_as_run(bench_case c, const sample *s) {
    c.chunk = (int64_t)s->tuning.chunk_elements;
    c.active_workers = s->tuning.active_workers;
    c.algorithm = s->tuning.algorithm;
    c.store = s->tuning.store;
    c.blocking = s->tuning.blocking;
    c.isa = s->isa;
    return c;
}

static inline void sample_set(sample *s, metric which, double value) {
    s->is_measured[which] = true;
    s->values[which] = value;
}

/* Sets a metric unless the value is 0. Use it where 0 means "none" or "not known". */
static inline void sample_set_nonzero(sample *s, metric which, double value) {
    if (value != 0) sample_set(s, which, value);
}

/* Returns NaN if the metric was not measured. */
static inline double sample_get(const sample *s, metric which) {
    return s->is_measured[which] ? s->values[which] : NAN;
}

#endif
