#include "cases/baselines/baseline.h"

#include <pthread.h>

#include "cases/baselines/variants.h"

#ifdef __x86_64__
#define VECTOR_VARIANTS(fill)                                                                      \
    {"avx2", QC_ISA_AVX2, QC_CPU_AVX2, {fill##_avx2}},                                             \
        {"avx512", QC_ISA_AVX512, QC_CPU_AVX512, {fill##_avx512}},
#else
/* On Arm the generic build already uses NEON, so this entry needs no kernels of its own. */
#define VECTOR_VARIANTS(fill) {"neon", QC_ISA_NEON, 0, {NULL}},
#endif

static const qc_variant plain_variants[QC_MAX_VARIANTS] = {
    {"generic", QC_ISA_SCALAR, 0, {fill_plain_generic}}, VECTOR_VARIANTS(fill_plain)};
static const qc_variant roofline_variants[QC_MAX_VARIANTS] = {
    {"generic", QC_ISA_SCALAR, 0, {fill_roofline_generic}}, VECTOR_VARIANTS(fill_roofline)};

static qc_tables plain, roofline;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void make_tables(void) {
    qc_make_tables(&plain, plain_variants, qc_cpu_features());
    qc_make_tables(&roofline, roofline_variants, qc_cpu_features());
}

const qc_kernels *plain_kernels(qc_isa isa) {
    pthread_once(&once, make_tables);
    return plain.by_isa[isa];
}

const qc_kernels *roofline_kernels(qc_isa isa) {
    pthread_once(&once, make_tables);
    return roofline.by_isa[isa];
}
