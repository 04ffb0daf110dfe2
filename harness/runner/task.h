/* The leader, the thread that runs the benchmark, sends tasks to the ranks, and each rank sends a
 * reply. Tasks and replies are plain data, so that a socket or MPI can carry them. */
#ifndef HARNESS_RUNNER_TASK_H
#define HARNESS_RUNNER_TASK_H

#include <limits.h>

#include "cases/params.h"
#include "data/accuracy.h"
#include "data/verify.h"
#include "machine/counters.h"
#include "machine/machine.h"
#include "platform/error.h"

enum { MAX_SINGLE_CALLS = 1000, USUAL_STORES = -1 };

/* Each task tells a rank to do one thing. Only TASK_JOIN and the timing tasks wait for other ranks.
 * TASK_LOAD is separate from TASK_JOIN so that, if a rank runs out of memory, no other rank is left
 * waiting for it. */
typedef enum task_kind {
    TASK_CHECK,    /* Check that this host has the case's cores and instruction set. */
    TASK_DESCRIBE, /* Load the shared object of a user's kernel, and list its parameters. */
    TASK_ASK,      /* Ask the kernel whether it accepts the case. */
    TASK_LOAD,     /* Pin the rank to its core, and allocate the case's buffers. */
    TASK_JOIN,     /* Join the communicator, and write the inputs. */
    TASK_TRY,      /* Test the kernel between guard pages, before it is timed. */
    TASK_TIME,     /* Warm up, and time a batch of calls. */
    TASK_SINGLES,  /* Time a batch, and give each call's time. */
    TASK_PHASES,   /* Time a batch, and split its time into copy, wait and reduce. */
    TASK_COUNTERS, /* Time a batch, and count perf events. */
    TASK_INSPECT,  /* Say with which settings and on which cores the calls ran. */
    TASK_RELEASE,  /* Give back all memory. */
    TASK_QUIT,
} task_kind;

typedef struct rank_task {
    task_kind kind;
    bench_case c;
    uint64_t comm_serial; /* A rank keeps its communicator while this stays the same. */
    char profile[PATH_MAX];
    bool verify; /* If set, TASK_JOIN fills the output with NaNs and TASK_INSPECT checks it. */
    int64_t calls;
    /* Overrides how the calls prefetch and whether their stores bypass the cache. It holds
     * QC_HINT_* bits for a kernel, a qc_store for a collective, or USUAL_STORES to keep the case's
     * own settings. */
    int stores;
    double limit_seconds; /* A task that takes longer counts as hung; 0 is no limit. */
} rank_task;

typedef struct batch_times {
    double seconds;      /* the total time of the calls alone */
    double wall_seconds; /* `seconds` plus the work between calls, such as flushing caches */
    double cpu_seconds;  /* the CPU time of the rank's own thread during `wall_seconds` */
    double wait_seconds; /* the wait for other ranks per call, measured in the warm-up */
    double clock_hz;     /* the core's frequency, measured right after a kernel's calls */
    uint64_t sent_bytes; /* the total that the calls sent to other hosts */
    qc_phases phases;
    perf_counts counters;
    float call_seconds[MAX_SINGLE_CALLS];
} batch_times;

typedef struct output_check {
    wrong_elements wrong;
    error_tally error, bf16_error;
} output_check;

typedef struct inspection {
    qc_resolved resolved;
    int cpus[QC_MAX_WORKERS];
    node_set nodes;
    bool unbound;
    double huge_page_share;
    output_check verified;
    char warnings[QC_WARNINGS_BYTES];
} inspection;

typedef struct reply {
    bool done;
    union {
        problem why; /* set if `done` is false */
        batch_times timing;
        inspection found;
        param_list params;
        bool accepted;
    };
} reply;

#endif
