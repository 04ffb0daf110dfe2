/* One point of a sweep: a value on each axis. Plain data, so that it can be sent to other ranks. */
#ifndef HARNESS_CASES_CASE_H
#define HARNESS_CASES_CASE_H

#include "base/words.h"
#include "cases/impls.h"
#include "machine/machine.h"

typedef enum case_launch { LAUNCH_THREADS, LAUNCH_PROCESSES, LAUNCH_MPI } case_launch;

typedef enum case_values {
    VALUES_NORMAL,
    VALUES_HEAVY_TAILED,
    VALUES_OUTLIERS,
    VALUES_FILES, /* from --data */
} case_values;

/* Where the data is when a call starts. */
typedef enum case_cache {
    CACHE_WARM,  /* as the last call left it */
    CACHE_FRESH, /* the input has just been written */
    CACHE_COLD,
} case_cache;

/* Chunks and workers are counts, or one of these. */
enum { CHUNK_AUTO = 0, CHUNK_DYNAMIC = -1, CHUNK_UPSTREAM = -2 };
enum { ACTIVE_AUTO = 0 };
enum { SPIN_AUTO = -1 };

enum { PLACE_BYTES = 1024 };

/* The parameters of users' kernels, all together. */
enum { MAX_PARAMS = 16, PARAM_UNSET = -1 };

/* In the order of a row's name. */
typedef enum axis {
    AXIS_OP,
    AXIS_IMPL,
    AXIS_IN,
    AXIS_FORMAT,
    AXIS_SCALE,
    AXIS_GROUP,
    AXIS_MX_RULE,
    AXIS_OUT,
    AXIS_SUM,
    AXIS_ELEMENTS,
    AXIS_SHAPE,
    AXIS_RANKS,
    AXIS_WORKERS,
    AXIS_ACTIVE_WORKERS,
    AXIS_CHUNK,
    AXIS_CHUNKS_PER_WORKER,
    AXIS_ALGORITHM,
    AXIS_PREFETCH,
    AXIS_BLOCK,
    AXIS_STORE,
    AXIS_ZERO_COPY,
    AXIS_IN_PLACE,
    AXIS_ISA,
    AXIS_LAUNCH,
    AXIS_PLACE,
    AXIS_MEMORY,
    AXIS_HUGE_PAGES,
    AXIS_VALUES,
    AXIS_CACHE,
    AXIS_LATE_US,
    AXIS_MISALIGN,
    AXIS_SPIN_US,
    AXIS_FIRST_PARAM, /* The rows from here on have no names until params.c gives them some. */
    AXIS_COUNT = AXIS_FIRST_PARAM + MAX_PARAMS,
} axis;

typedef struct axis_set {
    bool has[AXIS_COUNT];
} axis_set;

typedef struct bench_case {
    case_op op;
    case_impl impl;
    qc_type in;       /* QC_TYPE_NONE for `codes` */
    qc_format format; /* the group is never 0; all zero where no codes are involved */
    bool pt_asked;    /* by name, so that a format that takes only mx does not get that instead */
    qc_type out;
    qc_sum sum;
    size_t elements; /* per rank */
    size_t columns;  /* the last dimension of a shape; 0 if only `elements` was given */
    int ranks;       /* for a kernel: inputs summed */
    int workers;
    int active_workers;
    int64_t chunk;
    int chunks_per_worker; /* for CHUNK_DYNAMIC */
    qc_algorithm algorithm;
    qc_blocking blocking;
    qc_store store;
    bool zero_copy;
    bool in_place;
    qc_isa isa;
    case_launch launch;
    int memory;
    bool huge_pages;
    case_values values;
    case_cache cache;
    int late_us;                /* how long after the others the last rank enters each call */
    int misalign;               /* elements by which the buffers are moved off a cache line */
    int spin_us;                /* or SPIN_AUTO */
    int64_t params[MAX_PARAMS]; /* or PARAM_UNSET */
    char place[PLACE_BYTES];
} bench_case;

static inline bool case_is_collective(const bench_case *c) {
    return ops[c->op].is_collective;
}

static inline qc_op case_collective(const bench_case *c) {
    return ops[c->op].collective;
}

static inline bool case_has_data(const bench_case *c) {
    return ops[c->op].reads != READS_NOTHING;
}

/* Whether it calls a collective through libqcoll, with any protocol and kernels. */
static inline bool case_uses_windows(const bench_case *c) {
    return case_is_collective(c) && !impls[c->impl].is_mpi;
}

/* Whether codes are read, sent or written. */
bool case_has_codes(const bench_case *c);

/* Whether it is a per-host sum among ranks that can be on several hosts, as only MPI's can. No
 * algorithm and no profile applies there. */
static inline bool case_may_sum_hosts(const bench_case *c) {
    return c->sum == QC_SUM_PER_HOST && c->launch == LAUNCH_MPI;
}

/* Of a normalized case: whether it names a format that only the sums between hosts are sent in. */
static inline bool case_quantizes_only_across_hosts(const bench_case *c) {
    return c->sum == QC_SUM_PER_HOST && c->in && c->format.codes;
}

/* Every axis at its default. The scale and group are left for case_normalize() to settle. */
bench_case case_defaults(void);

/* Settles what follows from other axes (the scale and group of a format, the input of a baseline),
 * and resets the axes that do not apply, so that equal work has equal names. */
void case_normalize(bench_case *c);

bool case_has_axis(const bench_case *c, axis which);

/* Whether the name holds the axis: some are left out when at their default. */
bool case_names_axis(const bench_case *c, axis which);

/* An order on normalized cases, in which those with the same name are equal. */
int case_compare(const bench_case *a, const bench_case *b);
int case_compare_axis(const bench_case *a, const bench_case *b, axis which);

/* The same without the axes that have these tags of axes.h. */
int compare_ignoring(const bench_case *a, const bench_case *b, unsigned tags);

/* False, with the reason, for a combination that exists on no machine, such as int8 with mx. */
bool case_is_valid(const bench_case *c, problem *why);

/* "all-reduce/impl:qcoll/format:int8/...". The caller frees it. */
char *case_name(const bench_case *c);
void add_case_name(text_list *names, const bench_case *c);

const char *axis_name(axis which);

/* AXIS_COUNT if there is none. Ignores letter case, and takes _ for -. */
axis axis_find(const char *name);

/* One value, as typed or as in a name. */
bool case_set_axis(bench_case *c, axis which, const char *value, problem *why);

/* The value as in a name. The caller frees it. */
char *case_axis_text(const bench_case *c, axis which);

/* The value for people to read, with sizes such as "64K". The caller frees it. */
char *case_axis_label(const bench_case *c, axis which);

#endif
