/* The table of implementations: whose code runs an op. */
#ifndef HARNESS_CASES_IMPLS_H
#define HARNESS_CASES_IMPLS_H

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
    IMPL_FIRST_USER, /* spare rows, for user_kernels.h to fill */
    IMPL_COUNT = IMPL_FIRST_USER + MAX_USER_KERNELS,
} case_impl;

typedef struct impl_info {
    const char *name;
    bool (*has_op)(const op_info *op);
    const qc_kernels *(*kernels)(qc_isa isa); /* `isa` is one that the CPU has, never auto */
    qc_protocol protocol;
    struct user_kernel *user; /* runs in place of `kernels`; NULL if the impl is built in */

    bool is_library;   /* libqcoll as a server calls it, so it can be tuned */
    bool is_control;   /* shares no code with qcoll, so only the machine can change its time */
    bool is_limit;     /* moves the bytes as fast as it can, and computes nothing to verify */
    bool is_mpi;       /* the MPI library's own collective of fp32, which has no tuning axes */
    bool sends_floats; /* and never codes */
    bool ignores_hints;
} impl_info;

extern impl_info impls[IMPL_COUNT];

/* Of the rows in use. Ends with NULL. */
extern const char *impl_names[IMPL_COUNT + 1];

#endif
