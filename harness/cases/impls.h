/* The table of implementations, which are the values of --impl. qcoll, each baseline and each
 * user's kernel file has one row, which holds all that differs between them. */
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
    IMPL_FIRST_USER, /* The rows from here on are kept for users' kernels. */
    IMPL_COUNT = IMPL_FIRST_USER + MAX_USER_KERNELS,
} case_impl;

struct bench_case;

typedef struct impl_info {
    const char *name;
    bool (*has_op)(const op_info *op);

    /* Says whether the implementation can run the case's kernel on this many elements. */
    bool (*accepts)(const struct bench_case *c, size_t elements);

    /* Gets ready for a case, and returns the function that computes one chunk, or else NULL. */
    apply_fn *(*prepare)(const struct bench_case *c, problem *why);

    /* Returns the kernel table for an instruction set that the CPU has, never QC_ISA_AUTO. The
     * field is NULL if the implementation has no table, and then its instruction set is unknown. */
    const qc_kernels *(*kernels)(qc_isa isa);

    /* The parameters that a user's kernel declares. This is NULL until its file has been loaded,
     * and stays NULL for a kernel that is known only from a result file. */
    const struct param_list *params;

    const char *path; /* The kernel is loaded from this file. It is NULL if there is none. */
    qc_protocol protocol;
    uint32_t tolerance_ulps; /* An output may differ from the oracle's by this much. */

    /* The code may crash or hang, so it runs in a child process with a time limit, and is tested
     * before it is timed. A failure then costs one case and not the whole run. */
    bool is_contained;

    bool is_loaded;     /* It is a user's kernel, loaded from a shared object. */
    bool is_library;    /* It is libqcoll as a server calls it, so it follows a profile. */
    bool is_control;    /* It has no qcoll code, so a change in its time is the machine's. */
    bool is_limit;      /* It only moves the bytes, so it has no output to verify. */
    bool is_mpi;        /* It is MPI's own collective, which sums fp32 and takes no tuning. */
    bool sends_floats;  /* The implementation's collectives never send codes. */
    bool ignores_hints; /* The kernels take no hints to prefetch or to bypass the cache. */
} impl_info;

extern impl_info impls[IMPL_COUNT];

/* The names of the rows in use, followed by NULL. */
extern const char *impl_names[IMPL_COUNT + 1];

#endif
