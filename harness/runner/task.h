/* What the leader tells ranks and what they answer. Plain data, so that any launch can carry it. */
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

/* Only JOIN and the timing tasks wait for other ranks. LOAD comes before them on its own, so that
 * a rank that is short of memory leaves none waiting. */
typedef enum task_kind {
    TASK_CHECK,    /* could the case run here? */
    TASK_DESCRIBE, /* which parameters has the user's kernel? */
    TASK_ASK,      /* does it accept the case? */
    TASK_LOAD,     /* take the case's cores and memory */
    TASK_JOIN,     /* meet the other ranks and write the inputs */
    TASK_TRY,      /* put the user's kernel through its trial */
    TASK_TIME,     /* warm up and make a batch of calls */
    TASK_SINGLES,  /* the same, and give each call's time */
    TASK_PHASES,   /* the same, and say where the time went */
    TASK_COUNTERS, /* the same, and count perf events */
    TASK_INSPECT,  /* say how and where the calls ran */
    TASK_RELEASE,  /* give back all memory */
    TASK_QUIT,
} task_kind;

typedef struct rank_task {
    task_kind kind;
    bench_case c;
    uint64_t comm_serial; /* a rank keeps its communicator for as long as this stays the same */
    char profile[PATH_MAX];
    bool verify; /* JOIN poisons the output, and INSPECT checks it */
    int64_t calls;
    int stores;           /* of the roofline: a kernel's hints or a collective's qc_store */
    double limit_seconds; /* after which a user's kernel is taken to hang; 0 for no limit */
} rank_task;

typedef struct batch_times {
    double seconds;      /* inside the calls */
    double wall_seconds; /* with what prepares each call */
    double cpu_seconds;  /* of this thread during wall_seconds */
    double wait_seconds; /* for other ranks, per call of the warm-up */
    double clock_hz;     /* right after a kernel's calls */
    uint64_t sent_bytes; /* to other hosts, inside the calls */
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
        problem why; /* if not done */
        batch_times timing;
        inspection found;
        param_list params;
        bool accepted;
    };
} reply;

#endif
