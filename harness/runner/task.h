/* The leader sends tasks to the ranks, and each sends a reply. Both are plain data, so that a
 * socket or MPI can carry them. */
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
 * TASK_LOAD is a separate step before them, so that a rank short of memory leaves none waiting. */
typedef enum task_kind {
    TASK_CHECK,    /* Check that this host has the case's cores and instruction set. */
    TASK_DESCRIBE, /* Load a kernel file, and list its parameters. */
    TASK_ASK,      /* Ask the kernel whether it accepts the case. */
    TASK_LOAD,     /* Take the case's cores and memory. */
    TASK_JOIN,     /* Meet the other ranks, and write the inputs. */
    TASK_TRY,      /* Test the kernel between guard pages, before it is timed. */
    TASK_TIME,     /* Warm up, and time a batch of calls. */
    TASK_SINGLES,  /* Time a batch, and give each call's time. */
    TASK_PHASES,   /* Time a batch, and split its time into phases. */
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
    bool verify; /* TASK_JOIN then fills the output with NaNs, and TASK_INSPECT checks it. */
    int64_t calls;
    /* Forces a kernel's hints or a collective's qc_store, unless it is USUAL_STORES. */
    int stores;
    double limit_seconds; /* The kernel is taken to hang after this long; 0 is no limit. */
} rank_task;

typedef struct batch_times {
    double seconds;      /* The calls themselves took this long. */
    double wall_seconds; /* This also counts the work between calls, such as flushing caches. */
    double cpu_seconds;  /* The rank's own thread ran for this much of wall_seconds. */
    double wait_seconds; /* A call of the warm-up waited this long for other ranks. */
    double clock_hz;     /* The core had this clock right after a kernel's calls. */
    uint64_t sent_bytes; /* The calls sent this much to other hosts. */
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
        problem why; /* This is set if the task was not done. */
        batch_times timing;
        inspection found;
        param_list params;
        bool accepted;
    };
} reply;

#endif
