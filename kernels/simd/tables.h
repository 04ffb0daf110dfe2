/* The list of kernels, from which each instruction set's table is made. */
#ifndef QC_SIMD_TABLES_H
#define QC_SIMD_TABLES_H

#include "simd/kernels.h"

/* X(encoding, type of its elements, scale mode, float type) */
#define EACH_FLOAT(X, ...) X(__VA_ARGS__, QC_FP32) X(__VA_ARGS__, QC_FP16) X(__VA_ARGS__, QC_BF16)
#define EACH_PLAIN(X)                                                                              \
    EACH_FLOAT(X, QC_PLAIN_FP32, QC_FP32, QC_SCALE_PT)                                             \
    EACH_FLOAT(X, QC_PLAIN_FP16, QC_FP16, QC_SCALE_PT)                                             \
    EACH_FLOAT(X, QC_PLAIN_BF16, QC_BF16, QC_SCALE_PT)
#define EACH_PT(X)                                                                                 \
    EACH_FLOAT(X, QC_INT8_PT, QC_INT8, QC_SCALE_PT)                                                \
    EACH_FLOAT(X, QC_E4M3_PT, QC_E4M3, QC_SCALE_PT)                                                \
    EACH_FLOAT(X, QC_E5M2_PT, QC_E5M2, QC_SCALE_PT)                                                \
    EACH_FLOAT(X, QC_HIF8_PT, QC_HIF8, QC_SCALE_PT)
#define EACH_MX(X)                                                                                 \
    EACH_FLOAT(X, QC_E4M3_MX, QC_E4M3, QC_SCALE_MX)                                                \
    EACH_FLOAT(X, QC_E5M2_MX, QC_E5M2, QC_SCALE_MX)                                                \
    EACH_FLOAT(X, QC_E2M1_MX, QC_E2M1, QC_SCALE_MX)
#define EACH_QUANTIZED(X) EACH_PT(X) EACH_MX(X)
#define EACH_ENCODING(X) EACH_PLAIN(X) EACH_QUANTIZED(X)

/* For those lists: each puts the function of that name into `table`. */
#define SET_REDUCE(encoding, type, scale_mode, out_type)                                           \
    table->reduce[encoding][out_type] = reduce_##encoding##_##out_type;
#define SET_QUANTIZE(encoding, type, scale_mode, in_type)                                          \
    table->quantize[encoding][in_type] = quantize_##encoding##_##in_type;
#define SET_CAST(name, out_type) table->cast[out_type] = name##_##out_type;

/* Each fills in a table, and may be called only if the CPU has the instruction set. */
void qc_fill_scalar(qc_kernels *table);
void qc_fill_avx2(qc_kernels *table);
void qc_fill_avx512(qc_kernels *table);
void qc_fill_neon(qc_kernels *table);

#endif
