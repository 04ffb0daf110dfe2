#include "cases/impls.h"

#include "cases/baselines/baseline.h"
#include "cases/baselines/reference.h"

static bool any_op(const op_info *op) {
    (void)op;
    return true;
}

static bool kernel_op(const op_info *op) {
    return !op->is_collective;
}

static bool collective_op(const op_info *op) {
    return op->is_collective;
}

static bool reference_op(const op_info *op) {
    return op->is_collective && qc_reference.ops & QC_OP_BIT(op->collective);
}

/* Those for which runner/launch_mpi.c has MPI's own call. */
static bool mpi_op(const op_info *op) {
    return op->is_collective && op->collective <= QC_BARRIER;
}

impl_info impls[IMPL_COUNT] = {
    [IMPL_QCOLL] = {"qcoll", any_op, qc_kernels_for, .is_library = true},
    [IMPL_PLAIN] = {"plain", kernel_op, plain_kernels, .is_control = true, .ignores_hints = true},
    [IMPL_ROOFLINE] = {"roofline", any_op, roofline_kernels, .is_limit = true},
    [IMPL_REFERENCE] = {"reference", reference_op, qc_kernels_for,
                        .protocol = QC_PROTOCOL_REFERENCE},
    [IMPL_UNQUANTIZED] = {"unquantized", collective_op, qc_kernels_for, .is_library = true,
                          .sends_floats = true},
    [IMPL_MPI] = {"mpi", mpi_op, qc_kernels_for, .is_control = true, .is_mpi = true,
                  .sends_floats = true},
};

const char *impl_names[IMPL_COUNT + 1];

__attribute__((constructor)) static void complete_table(void) {
    for (case_impl impl = 0; impl < IMPL_FIRST_USER; impl++)
        impl_names[impl] = impls[impl].name;
    for (case_impl impl = IMPL_FIRST_USER; impl < IMPL_COUNT; impl++)
        impls[impl] = (impl_info){"", kernel_op, qc_kernels_for, .ignores_hints = true};
}
