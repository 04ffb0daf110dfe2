/* The list of kernels, from which each variant's table is made. */
#ifndef QC_SIMD_TABLES_H
#define QC_SIMD_TABLES_H

#include "simd/variants.h"

/* For functions whose type arguments are constants, so that each use compiles to its own loop. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#ifdef QC_SANITIZED /* the copies would take minutes to compile, and show nothing new */
#define SPECIALISED static inline
#else
#define SPECIALISED ALWAYS_INLINE
#endif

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

/* Whether a variant has its own kernel from one type to another. Both are QC_TYPE_NONE for copy.
 * It is a macro, so that the compiler drops the others before it spends time on them. */
#ifndef OVERRIDES
#define OVERRIDES(in_type, out_type) true
#endif

#define SET_REDUCE(encoding, type, scale_mode, out_type)                                           \
    if (OVERRIDES(type, out_type))                                                                 \
        table->reduce[encoding][out_type] = reduce_##encoding##_##out_type;
#define SET_QUANTIZE(encoding, type, scale_mode, in_type)                                          \
    if (OVERRIDES(in_type, type))                                                                  \
        table->quantize[encoding][in_type] = quantize_##encoding##_##in_type;
#define SET_CAST(name, out_type)                                                                   \
    if (OVERRIDES(QC_FP32, out_type)) table->cast[out_type] = name##_##out_type;

/* Defines fill_table(), which puts the kernels that the file overrides into a table. */
#define DEFINE_FILL_TABLE(...)                                                                     \
    SPECIALISED void fill_table(qc_kernels *table) {                                               \
        if (OVERRIDES(QC_TYPE_NONE, QC_TYPE_NONE)) table->copy = copy;                             \
        EACH_ENCODING(SET_REDUCE)                                                                  \
        EACH_QUANTIZED(SET_QUANTIZE)                                                               \
        EACH_FLOAT(SET_CAST, cast) __VA_ARGS__                                                     \
    }

#endif
