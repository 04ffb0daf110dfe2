/* For scripts/studies/judge-compare: makes int8 10% slower, by running every tenth call twice.
 *
 * To slow the kernel that sums into bf16, link with --wrap=qc_kernels_for. To slow the collectives,
 * compile with -DCOLLECTIVE and link with --wrap=qc_collective. */
#include <pthread.h>

#include "collective/call.h"
#include "simd/kernels.h"

static int runs_of_next_call(void) {
    static _Thread_local unsigned calls;
    return ++calls % 10 ? 1 : 2;
}

#ifdef COLLECTIVE
/* real_collective is weak because CMake also links this file into its compiler checks, which lack
 * libqcoll. */
__typeof__(qc_collective) real_collective __asm__("__real_qc_collective") __attribute__((weak));
__typeof__(qc_collective) slowed_collective __asm__("__wrap_qc_collective");

qc_status slowed_collective(qc_comm *comm, qc_op op, const qc_call *call) {
    if (call->format.codes == QC_INT8 && runs_of_next_call() > 1) real_collective(comm, op, call);
    return real_collective(comm, op, call);
}
#else
const qc_kernels *real_kernels_for(qc_isa isa) __asm__("__real_qc_kernels_for");
const qc_kernels *slowed_kernels_for(qc_isa isa) __asm__("__wrap_qc_kernels_for");

static const qc_kernels *best;
static qc_kernels slowed;

static void slowed_reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                          uint32_t group, unsigned hints) {
    for (int runs = runs_of_next_call(); runs; runs--)
        best->reduce[QC_INT8_PT][QC_BF16](out, inputs, input_count, elements, group, hints);
}

static void make_table(void) {
    best = real_kernels_for(QC_ISA_AUTO);
    slowed = *best;
    slowed.reduce[QC_INT8_PT][QC_BF16] = slowed_reduce;
}

const qc_kernels *slowed_kernels_for(qc_isa isa) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_table);
    const qc_kernels *kernels = real_kernels_for(isa);
    return kernels == best ? &slowed : kernels;
}
#endif
