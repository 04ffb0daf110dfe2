/* How kernel tables are made. A variant is the code for one set of CPU features, such as
 * avx512_bf16. Its table starts as a copy of the previous variant's, skipping variants that the CPU
 * cannot run, and the variant then overrides some kernels. Users choose only a qc_isa, such as
 * avx512, and get its last variant that the CPU can run. */
#ifndef QC_SIMD_VARIANTS_H
#define QC_SIMD_VARIANTS_H

#include "simd/kernels.h"

enum {
    QC_CPU_AVX2 = 1 << 0,        /* with BMI2, FMA and F16C */
    QC_CPU_AVX512 = 1 << 1,      /* QC_CPU_AVX2, and AVX-512 F, BW, DQ and VL */
    QC_CPU_AVX512_VBMI = 1 << 2, /* QC_CPU_AVX512, and VBMI */
    QC_CPU_AVX512_BF16 = 1 << 3, /* QC_CPU_AVX512, and BF16 */
    QC_CPU_NEON_BF16 = 1 << 4,   /* FEAT_BF16 and FEAT_FHM */
    /* Both VBMI and BF16. The pair has a bit of its own, so that qc_skipped_features() can turn off
     * the kernels that need both and keep those that need only one. */
    QC_CPU_AVX512_DOT = 1 << 5,
};

/* Returns the QC_CPU_ bits of this CPU. Plain NEON has none, as it is part of every aarch64. */
unsigned qc_cpu_features(void);

/* Returns the QC_CPU_ features not to use on this CPU, because their kernels may be slower than
 * those they replace. tuning/machines.c defines the function. */
unsigned qc_skipped_features(void);

typedef void qc_fill_fn(qc_kernels *table);

/* Lists a variant's qc_fill_fn functions, one from each template/..._tmpl.c file. Each function
 * puts its file's kernels into a table. */
#define QC_TEMPLATE_FILLS(variant)                                                                 \
    qc_fill_floats_##variant, qc_fill_sums_##variant, qc_fill_quantizers_##variant,                \
        qc_fill_rotated_##variant, qc_fill_hand_over_##variant, qc_fill_fold_##variant

enum { QC_MAX_FILLS = 6, QC_MAX_VARIANTS = 8 };

typedef struct qc_variant {
    const char *name;
    qc_isa isa;
    unsigned needs;                  /* the QC_CPU_ features that the CPU must have */
    qc_fill_fn *fills[QC_MAX_FILLS]; /* if all are NULL, the variant inherits every kernel */
} qc_variant;

/* The library's variants, whether or not this CPU can run them. */
extern const qc_variant qc_variants[QC_MAX_VARIANTS];

typedef struct qc_tables {
    int count;
    qc_kernels by_variant[QC_MAX_VARIANTS];
    const qc_kernels *by_isa[QC_ISA_COUNT]; /* NULL if this CPU can run no variant of that qc_isa */
} qc_tables;

/* Makes a table for each variant that `features` allow. `variants` is ordered from slowest to
 * fastest, and its unused entries are zero. The first variant must fill in every kernel. */
void qc_make_tables(qc_tables *tables, const qc_variant variants[QC_MAX_VARIANTS],
                    unsigned features);

/* Returns the tables of the variants that this CPU can run, except those that need one of
 * qc_skipped_features(). */
const qc_tables *qc_library_tables(void);

qc_fill_fn qc_fill_scalar, qc_fill_scalar_fold, QC_TEMPLATE_FILLS(avx2), QC_TEMPLATE_FILLS(avx512),
    QC_TEMPLATE_FILLS(avx512_vbmi), QC_TEMPLATE_FILLS(avx512_bf16), QC_TEMPLATE_FILLS(avx512_dot),
    QC_TEMPLATE_FILLS(neon), QC_TEMPLATE_FILLS(neon_bf16);

#endif
