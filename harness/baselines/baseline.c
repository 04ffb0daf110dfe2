#include "baselines/baseline.h"

#include <pthread.h>

#include "baselines/variants.h"

static qc_kernels plain[QC_ISA_NEON + 1], roofline[QC_ISA_NEON + 1];

static void fill(qc_isa isa, fill_fn *fill_plain, fill_fn *fill_roofline) {
    if (!qc_kernels_for(isa)) return;
    plain[isa].isa = roofline[isa].isa = isa;
    fill_plain(&plain[isa]);
    fill_roofline(&roofline[isa]);
}

static void fill_tables(void) {
    /* NEON is part of the generic aarch64 target, as SSE2 is of x86-64. */
    fill(QC_ISA_SCALAR, fill_plain_generic, fill_roofline_generic);
    fill(QC_ISA_NEON, fill_plain_generic, fill_roofline_generic);
#ifdef __x86_64__
    fill(QC_ISA_AVX2, fill_plain_avx2, fill_roofline_avx2);
    fill(QC_ISA_AVX512, fill_plain_avx512, fill_roofline_avx512);
#endif
}

static pthread_once_t once = PTHREAD_ONCE_INIT;

const qc_kernels *plain_kernels(qc_isa isa) {
    pthread_once(&once, fill_tables);
    return &plain[isa];
}

const qc_kernels *roofline_kernels(qc_isa isa) {
    pthread_once(&once, fill_tables);
    return &roofline[isa];
}
