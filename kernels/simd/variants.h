/* How kernel tables are made. A variant is the code for one set of CPU features. It starts from the
 * table of the last variant before it that the CPU can run, and overrides any part of it. Several
 * may belong to one qc_isa, which is all that users see; the last that can run stands for it. */
#ifndef QC_SIMD_VARIANTS_H
#define QC_SIMD_VARIANTS_H

#include "simd/kernels.h"

enum {
    QC_CPU_AVX2 = 1 << 0,        /* with BMI2, FMA and F16C */
    QC_CPU_AVX512 = 1 << 1,      /* those, and F, BW, DQ and VL */
    QC_CPU_AVX512_VBMI = 1 << 2, /* those, and VBMI */
    QC_CPU_AVX512_BF16 = 1 << 3, /* those of QC_CPU_AVX512, and BF16 */
    QC_CPU_NEON_BF16 = 1 << 4,   /* FEAT_BF16 and FEAT_FHM */
};

/* The QC_CPU_ bits of this CPU. NEON is part of every aarch64. */
unsigned qc_cpu_features(void);

typedef void qc_fill_fn(qc_kernels *table);

typedef struct qc_variant {
    const char *name;
    qc_isa isa;
    unsigned needs;   /* QC_CPU_ bits */
    qc_fill_fn *fill; /* NULL to inherit every kernel */
} qc_variant;

enum { QC_MAX_VARIANTS = 8 };

typedef struct qc_tables {
    int count;
    qc_kernels by_variant[QC_MAX_VARIANTS];
    const qc_kernels *by_isa[QC_ISA_COUNT]; /* NULL if no variant of it can run */
} qc_tables;

/* The list goes from the slowest to the fastest, and its unused end is zero. The first fills every
 * kernel. */
void qc_make_tables(qc_tables *tables, const qc_variant variants[QC_MAX_VARIANTS],
                    unsigned features);

/* The library's own, for this CPU. */
const qc_tables *qc_library_tables(void);

qc_fill_fn qc_fill_scalar, qc_fill_avx2, qc_fill_avx512, qc_fill_avx512_vbmi, qc_fill_avx512_bf16,
    qc_fill_neon, qc_fill_neon_bf16;

#endif
