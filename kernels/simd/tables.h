/* The list of kernels, from which each variant's table is made. */
#ifndef QC_SIMD_TABLES_H
#define QC_SIMD_TABLES_H

#include "simd/variants.h"

/* For functions whose type arguments are constants, so that each use compiles to its own loop. */
#define SPECIALISED static inline __attribute__((always_inline))

/* X(encoding, type of its elements, scale mode, float type) */
#define EACH_FLOAT(X, ...) X(__VA_ARGS__, QC_FP32) X(__VA_ARGS__, QC_FP16) X(__VA_ARGS__, QC_BF16)
#define EACH_PLAIN(X)                                                                              \
    EACH_FLOAT(X, QC_PLAIN_FP32, QC_FP32, QC_SCALE_PT)                                             \
    EACH_FLOAT(X, QC_PLAIN_FP16, QC_FP16, QC_SCALE_PT)                                             \
    EACH_FLOAT(X, QC_PLAIN_BF16, QC_BF16, QC_SCALE_PT)
#define EACH_QUANTIZED(X) QC_EACH_QUANTIZED(WITH_EACH_FLOAT, X)
#define EACH_UNROTATED(X) QC_EACH_UNROTATED(WITH_EACH_FLOAT, X)
#define WITH_EACH_FLOAT(X, encoding, type, scale_mode, ...)                                        \
    EACH_FLOAT(X, encoding, type, scale_mode)
#define EACH_ENCODING(X) EACH_PLAIN(X) EACH_QUANTIZED(X)

/* Whether a variant has its own kernel from one type to another. Both are QC_TYPE_NONE for copy. */
typedef bool kernel_filter(qc_type in_type, qc_type out_type);

static inline bool every_kernel(qc_type in_type, qc_type out_type) {
    (void)in_type, (void)out_type;
    return true;
}

#define SET_REDUCE(encoding, type, scale_mode, out_type)                                           \
    if (overrides(type, out_type))                                                                 \
        table->reduce[encoding][out_type] = reduce_##encoding##_##out_type;
#define SET_QUANTIZE(encoding, type, scale_mode, in_type)                                          \
    if (overrides(in_type, type))                                                                  \
        table->quantize[encoding][in_type] = quantize_##encoding##_##in_type;
#define SET_CAST(name, out_type)                                                                   \
    if (overrides(QC_FP32, out_type)) table->cast[out_type] = name##_##out_type;

/* Defines fill_table(), which puts the file's kernels into a table, as far as a filter accepts
 * them. The compiler drops the others. */
#define DEFINE_FILL_TABLE(...)                                                                     \
    SPECIALISED void fill_table(qc_kernels *table, kernel_filter *overrides) {                     \
        if (overrides(QC_TYPE_NONE, QC_TYPE_NONE)) table->copy = copy;                             \
        EACH_ENCODING(SET_REDUCE)                                                                  \
        EACH_QUANTIZED(SET_QUANTIZE)                                                               \
        EACH_FLOAT(SET_CAST, cast) __VA_ARGS__                                                     \
    }

#endif
