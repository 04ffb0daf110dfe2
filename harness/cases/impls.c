#include "cases/impls.h"

#include "cases/baselines/baseline.h"
#include "cases/baselines/reference.h"
#include "cases/params.h"

static bool any_op(const op_info *op) {
    (void)op;
    return true;
}

static bool collective_op(const op_info *op) {
    return op->is_collective;
}

/* Returns whether runner/mpi_baseline.c has a call for the op. */
static bool mpi_op(const op_info *op) {
    return op->is_collective && op->collective <= QC_ALL_TO_ALL;
}

static bool reference_op(const op_info *op) {
    return op->is_collective && qc_reference.ops & QC_OP_BIT(op->collective);
}

static bool accepts_any_call(const bench_case *c, size_t elements) {
    (void)c, (void)elements;
    return true;
}

static apply_fn *prepare_table(const bench_case *c, problem *why) {
    (void)why;
    return ops[c->op].apply;
}

static const param_list no_params;

/* Fills in the fields `accepts`, `prepare`, `kernels` and `params` of a built-in implementation.
 * `table` is the function that returns the implementation's kernels. */
#define TABLE(table) accepts_any_call, prepare_table, table, &no_params

impl_info impls[IMPL_COUNT] = {
    [IMPL_QCOLL] = {"qcoll", any_op, TABLE(qc_kernels_for), .is_library = true},
    [IMPL_PLAIN] = {"plain", is_kernel_op, TABLE(plain_kernels), .is_control = true,
                    .ignores_hints = true},
    [IMPL_ROOFLINE] = {"roofline", any_op, TABLE(roofline_kernels), .is_limit = true},
    [IMPL_REFERENCE] = {"reference", reference_op, TABLE(qc_kernels_for),
                        .protocol = QC_PROTOCOL_REFERENCE},
    [IMPL_UNQUANTIZED] = {"unquantized", collective_op, TABLE(qc_kernels_for), .is_library = true,
                          .sends_floats = true},
    [IMPL_MPI] = {"mpi", mpi_op, TABLE(qc_kernels_for), .is_control = true, .is_mpi = true,
                  .sends_floats = true},
};

const char *impl_names[IMPL_COUNT + 1];

__attribute__((constructor)) static void list_names(void) {
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        impl_names[impl] = impls[impl].name;
}
