/* A case is one point of a sweep, with a value on each axis. It is plain data, so that it can be
 * sent to other ranks. */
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
    VALUES_FILES, /* The values come from the tensor files given to --data. */
} case_values;

/* The `cache` axis says where the data is when a call starts. */
typedef enum case_cache {
    CACHE_WARM,  /* The data is where the last call left it. */
    CACHE_FRESH, /* The input has just been written. */
    CACHE_COLD,
} case_cache;

/* Special values that the axes `chunk`, `active-workers` and `spin-us` can hold in place of a
 * number. For example, `--chunk dynamic` is stored as CHUNK_DYNAMIC. */
enum { CHUNK_AUTO = 0, CHUNK_DYNAMIC = -1, CHUNK_UPSTREAM = -2 };
enum { ACTIVE_AUTO = 0 };
enum { SPIN_AUTO = -1 };

enum { PLACE_BYTES = 1024 };

/* A kernel that a user loads with --impl can declare parameters, such as `unroll` (see params.h).
 * MAX_PARAMS limits their number over all such kernels. */
enum { MAX_PARAMS = 16, PARAM_UNSET = -1 };

/* The axes are in the order in which a case's name lists them. */
typedef enum axis {
    AXIS_OP,
    AXIS_IMPL,
    AXIS_IN,
    AXIS_FORMAT,
    AXIS_SCALE,
    AXIS_GROUP,
    AXIS_MX_RULE,
    AXIS_OUT,
    AXIS_REDUCTION,
    AXIS_SUM,
    AXIS_ELEMENTS,
    AXIS_SHAPE,
    AXIS_SKEW,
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
    AXIS_FIRST_PARAM, /* The remaining axes are reserved for the parameters of users' kernels. */
    AXIS_COUNT = AXIS_FIRST_PARAM + MAX_PARAMS,
} axis;

typedef struct axis_set {
    bool has[AXIS_COUNT];
} axis_set;

typedef struct bench_case {
    case_op op;
    case_impl impl;
    qc_type in; /* The input's type, or QC_TYPE_NONE if the input is codes. */
    /* case_normalize() zeroes `format` if the case has no codes, and otherwise fills in its group
     * size. */
    qc_format format;
    /* Set if the user gave `--scale pt` (fp32 scales). A code type that allows only mx
     * (power-of-two) scales is then an error. Without the flag, such a type simply gets mx
     * scales. */
    bool pt_asked;
    qc_type out;
    qc_reduction reduction;
    qc_sum sum;
    size_t elements; /* Each rank has this many input elements. */
    size_t columns;  /* The last dimension of --shape, or 0 if the case has no shape. */
    int skew;        /* Rank 0's slice is this many percent longer than the mean slice. */
    int ranks;       /* For a kernel, the number of inputs that it sums. */
    int workers;
    int active_workers;
    int64_t chunk;
    int chunks_per_worker; /* With CHUNK_DYNAMIC, the number of chunks to aim for per worker. */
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
    int late_us;  /* The last rank enters each call this long after the others. */
    int misalign; /* The buffers start this many elements past a cache-line boundary. */
    int spin_us;
    int64_t params[MAX_PARAMS]; /* A parameter that the kernel lacks is PARAM_UNSET. */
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

static inline bool case_sends_data(const bench_case *c) {
    return case_has_data(c) && case_is_collective(c);
}

/* Says whether the case is a collective in libqcoll's shared memory, and not one of MPI's. */
static inline bool case_uses_windows(const bench_case *c) {
    return case_is_collective(c) && !impls[c->impl].is_mpi;
}

/* Counts the ranks below `rank` in `set`, a bit mask in which bit r stands for rank r. */
static inline int ranks_below(uint64_t set, int rank) {
    return __builtin_popcountll(rank < 64 ? set & ((UINT64_C(1) << rank) - 1) : set);
}

/* Says whether the case is a sum (and not a mean, say) of fp32, fp16, bf16 or codes. qcoll measures
 * accuracy, runs the `reference` baseline and compares formats only for such cases. */
static inline bool case_is_float_sum(const bench_case *c) {
    return ops[c->op].sums && c->reduction == QC_REDUCE_SUM && !qc_is_unconverted(c->in);
}

/* Says whether the case reads, sends or writes codes. */
bool case_has_codes(const bench_case *c);

/* Says whether the case has both `--sum per-host` and `--launch mpi`. Its ranks may then be on
 * several hosts, each of which first sums its own ranks' inputs. Neither the `algorithm` axis nor a
 * profile applies to such a case. */
static inline bool case_may_sum_hosts(const bench_case *c) {
    return c->sum == QC_SUM_PER_HOST && c->launch == LAUNCH_MPI;
}

/* Says whether the case sums floats within each host, and quantizes only the sums that it sends to
 * other hosts. Call case_normalize() first. */
static inline bool case_quantizes_only_across_hosts(const bench_case *c) {
    return c->sum == QC_SUM_PER_HOST && c->in && c->format.codes;
}

/* The case with every axis at its default. case_normalize() fills in its scale type and group. */
extern const bench_case default_case;

/* Fills in the values that follow from other axes, such as a format's default scale type and group
 * size. Also resets the axes that do not apply to the case, so that two cases that do the same work
 * get the same name. */
void case_normalize(bench_case *c);

bool case_has_axis(const bench_case *c, axis which);

/* Says whether the case's name lists the axis. Some axes are left out when at their default. */
bool case_names_axis(const bench_case *c, axis which);

/* Orders normalized cases as strcmp() does strings. Cases with the same name are equal. */
int case_compare(const bench_case *a, const bench_case *b);
int case_compare_axis(const bench_case *a, const bench_case *b, axis which);

/* Compares like case_compare(), but ignores some axes. `tags` is a mask of the categories to
 * ignore, such as TAG_SIZE (see axes.h). */
int compare_ignoring(const bench_case *a, const bench_case *b, unsigned tags);

/* Fails for a case that no machine could run, such as int8 with mx scales. */
bool case_is_valid(const bench_case *c, problem *why);

/* Returns a name such as "all-reduce/impl:qcoll/format:int8/...". The caller frees it. */
char *case_name(const bench_case *c);
void add_case_name(text_list *names, const bench_case *c);

const char *axis_name(axis which);

/* Returns the axis with that name, or AXIS_COUNT if there is none. Letter case is ignored, and "_"
 * matches "-". */
axis axis_find(const char *name);

/* Sets an axis from one value, written as on the command line or in a case's name. */
bool case_set_axis(bench_case *c, axis which, const char *value, problem *why);

/* Returns an axis's value as it is written in the case's name. The caller frees it. */
char *case_axis_text(const bench_case *c, axis which);

/* Returns an axis's value for people to read, with sizes such as "64K". The caller frees it. */
char *case_axis_label(const bench_case *c, axis which);

#endif
