/* Makes a table of kernels from the including file's copy(), reduce(), cast() and quantize(), with
 * one function for each combination of types. The oracle and the benchmark program's baselines use
 * this. */
#include "simd/tables.h"

#define DEFINE_REDUCE(name, encoding, type, scale, out_type)                                       \
    static void name(void *out, const qc_source *inputs, int count, size_t elements,               \
                     uint32_t group, unsigned hints) {                                             \
        reduce(out, inputs, count, elements, group, hints, type, scale, out_type);                 \
    }
EACH_REDUCE(DEFINE_REDUCE)

#define DEFINE_QUANTIZE(name, encoding, type, scale, in_type)                                      \
    static void name(void *codes, void *scales, const void *in, size_t elements, uint32_t group,   \
                     qc_mx_rule rule, unsigned hints) {                                            \
        quantize(codes, scales, in, elements, group, rule, hints, type, scale, in_type);           \
    }
EACH_QUANTIZE(DEFINE_QUANTIZE)

#define DEFINE_CAST(name, out_type)                                                                \
    static void name(void *out, const float *in, size_t elements, unsigned hints) {                \
        cast(out, in, elements, hints, out_type);                                                  \
    }
DEFINE_CAST(cast_fp32, QC_FP32)
DEFINE_CAST(cast_fp16, QC_FP16)
DEFINE_CAST(cast_bf16, QC_BF16)

static void fill_table(qc_kernels *table) {
    table->copy = copy;
    table->cast[QC_FP32] = cast_fp32;
    table->cast[QC_FP16] = cast_fp16;
    table->cast[QC_BF16] = cast_bf16;
    EACH_REDUCE(SET_REDUCE)
    EACH_QUANTIZE(SET_QUANTIZE)
}
