/* What the leader tells ranks and what they answer. Plain data, so that any launch can carry it. */
#ifndef HARNESS_RUNNER_ORDER_H
#define HARNESS_RUNNER_ORDER_H

#include <limits.h>

#include "data/accuracy.h"
#include "machine/machine.h"
#include "platform/error.h"

enum { MAX_SINGLE_CALLS = 1000, NO_TRIAL = -1 };

/* Only JOIN and the timing orders wait for other ranks. LOAD comes before them on its own, so that
 * a rank that is short of memory leaves none waiting. */
typedef enum order_kind {
    ORDER_CHECK,   /* could the case run here? */
    ORDER_LOAD,    /* take the case's cores and memory */
    ORDER_JOIN,    /* meet the other ranks and write the inputs */
    ORDER_TIME,    /* warm up and make a batch of calls */
    ORDER_SINGLES, /* the same, and report each call's time */
    ORDER_PHASES,  /* the same, and report where the time went */
    ORDER_INSPECT, /* say how and where the calls ran */
    ORDER_RELEASE, /* give back all memory */
    ORDER_QUIT,
} order_kind;

typedef struct order {
    order_kind kind;
    bench_case c;
    uint64_t group_serial; /* a rank keeps its group for as long as this stays the same */
    char profile[PATH_MAX];
    bool verify; /* JOIN poisons the output, and INSPECT checks it */
    int64_t calls;
    int trial; /* of the roofline: a kernel's hints or a collective's qc_store */
} order;

typedef struct timing_report {
    double seconds;      /* inside the calls */
    double wall_seconds; /* with what prepares each call */
    double cpu_seconds;  /* of this thread during wall_seconds */
    qc_phases phases;
    float call_seconds[MAX_SINGLE_CALLS];
} timing_report;

typedef struct verdict {
    uint64_t wrong;
    error_tally error, bf16_error;
} verdict;

typedef struct inspection {
    qc_resolved resolved;
    int cpus[QC_MAX_WORKERS];
    node_set nodes;
    bool unbound;
    double huge_page_share;
    verdict verified;
    char warnings[QC_WARNINGS_BYTES];
} inspection;

typedef struct report {
    bool done;
    union {
        problem why; /* if not done */
        timing_report timing;
        inspection found;
    };
} report;

#endif
