/* Makes a table from the including file's copy(), reduce(), cast() and quantize(), by giving each
 * combination of types a function of its own. For the oracle and the harness's baselines. */
#include "simd/tables.h"

#define DEFINE_REDUCE(encoding, type, scale, out_type)                                             \
    static void reduce_##encoding##_##out_type(void *out, const qc_source *inputs, int count,      \
                                               size_t elements, uint32_t group, unsigned hints) {  \
        reduce(out, inputs, count, elements, group, hints, type, scale, out_type);                 \
    }
EACH_ENCODING(DEFINE_REDUCE)

#define DEFINE_QUANTIZE(encoding, type, scale, in_type)                                            \
    static void quantize_##encoding##_##in_type(void *codes, void *scales, const void *in,         \
                                                size_t elements, uint32_t group, qc_mx_rule rule,  \
                                                unsigned hints) {                                  \
        quantize(codes, scales, in, elements, group, rule, hints, type, scale, in_type);           \
    }
EACH_QUANTIZED(DEFINE_QUANTIZE)

#define DEFINE_CAST(name, out_type)                                                                \
    static void name##_##out_type(void *out, const float *in, size_t elements, unsigned hints) {   \
        cast(out, in, elements, hints, out_type);                                                  \
    }
EACH_FLOAT(DEFINE_CAST, cast)

DEFINE_FILL_TABLE()
