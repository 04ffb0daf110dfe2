/* For judge-compare: linked with -Wl,--wrap=qc_kernels_for, this makes the kernel that sums int8
 * into bf16 do a tenth more work, by running every tenth call twice. */
#include <pthread.h>

#include "simd/kernels.h"

const qc_kernels *real_kernels_for(qc_isa isa) __asm__("__real_qc_kernels_for");
const qc_kernels *slowed_kernels_for(qc_isa isa) __asm__("__wrap_qc_kernels_for");

static const qc_kernels *best;
static qc_kernels slowed;

static void slowed_reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                          uint32_t group, unsigned hints) {
    static _Thread_local unsigned calls;
    const int runs = ++calls % 10 ? 1 : 2;
    for (int run = 0; run < runs; run++)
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
