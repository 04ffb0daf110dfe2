/* The table of implementations, which are the values of --impl. There is one row for qcoll, one for
 * each baseline, and one for each kernel that the user loads from a shared object. */
#ifndef HARNESS_CASES_IMPLS_H
#define HARNESS_CASES_IMPLS_H

#include "base/base.h"
#include "cases/communicator.h"
#include "cases/ops.h"

enum { MAX_USER_KERNELS = 16 };

typedef enum case_impl {
    IMPL_QCOLL,
    IMPL_PLAIN,
    IMPL_ROOFLINE,
    IMPL_REFERENCE,
    IMPL_UNQUANTIZED,
    IMPL_MPI,
    IMPL_FIRST_USER, /* The remaining rows are reserved for users' kernels. */
    IMPL_COUNT = IMPL_FIRST_USER + MAX_USER_KERNELS,
} case_impl;

struct bench_case;

typedef struct impl_info {
    const char *name;
    bool (*has_op)(const op_info *op);

    /* Says whether the implementation can run the case's kernel on this many elements. */
    bool (*accepts)(const struct bench_case *c, size_t elements);

    /* Prepares to run a case. Returns the function that computes one chunk, or NULL on failure. */
    apply_fn *(*prepare)(const struct bench_case *c, problem *why);

    /* Returns the implementation's kernels for `isa`, which must be one that the CPU has and not
     * QC_ISA_AUTO. This pointer is NULL for a user's kernel, whose instruction set is unknown. */
    const qc_kernels *(*kernels)(qc_isa isa);

    /* The parameters that a user's kernel declares, or NULL until its file has been loaded. A
     * kernel that is only named in a result file is never loaded. */
    const struct param_list *params;

    const char *path; /* The shared object of a user's kernel, or NULL. */
    qc_protocol protocol;
    uint32_t tolerance_ulps; /* How many ULPs an output may differ from the oracle's. */

    /* Set for code that may crash or hang. Such code runs in a child process with a time limit, and
     * is tested before it is timed, so that a failure loses only one case. */
    bool is_contained;

    bool is_loaded;  /* A user's kernel, loaded from a shared object. */
    bool is_library; /* Runs libqcoll as an application would, so a profile applies. */
    /* Set for a baseline that runs no qcoll code. If its time differs between two runs, the cause
     * is the machine and not a change to qcoll. */
    bool is_control;
    /* Set for the `roofline` baseline, which only moves bytes. Its speed is the limit that memory
     * allows, and its output is not verified. */
    bool is_limit;
    bool is_mpi;        /* Calls MPI's own collectives, to which no tuning applies. */
    bool sends_floats;  /* The implementation's collectives never send codes. */
    bool ignores_hints; /* The kernels take no hints to prefetch or to bypass the cache. */
} impl_info;

extern impl_info impls[IMPL_COUNT];

/* The names of the rows in use, followed by NULL. */
extern const char *impl_names[IMPL_COUNT + 1];

#endif
