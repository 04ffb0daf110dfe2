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
#define EACH_QUANTIZED(X) QC_EACH_QUANTIZED(WITH_EACH_FLOAT, X)
#define WITH_EACH_FLOAT(X, encoding, type, scale_mode, ...)                                        \
    EACH_FLOAT(X, encoding, type, scale_mode)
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
