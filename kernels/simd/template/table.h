/* Compiles each inner loop for each kernel in the list. scripts/studies/model-cycles finds them by
 * name. */
#ifndef QC_SIMD_TEMPLATE_TABLE_H
#define QC_SIMD_TEMPLATE_TABLE_H

#include "simd/template/exchange_rotated.h"
#include "simd/template/quantize.h"
#include "simd/template/reduce.h"
#include "simd/template/rotated.h"

#define DEFINE_SUM(name, least, most, ...)                                                         \
    static bool name(uint8_t *out, const sum_run *run, size_t block, size_t end) {                 \
        return sum_blocks(out, run, block, end, least, most, (sum_kind){__VA_ARGS__});             \
    }

/* X(name, least, most): the ranges of input counts that have a loop. All share one source, and
 * sanitized they take minutes to compile, so there one of each shape stands for the rest. */
#ifdef QC_SANITIZED
#define EACH_RANGE(X, ...)                                                                         \
    X(1, 1, 1, __VA_ARGS__) X(few, 2, 3, __VA_ARGS__) X(many, 4, QC_MAX_RANKS, __VA_ARGS__)
#else
#define EACH_RANGE(X, ...)                                                                         \
    X(1, 1, 1, __VA_ARGS__)                                                                        \
    X(2, 2, 2, __VA_ARGS__)                                                                        \
    X(3, 3, 3, __VA_ARGS__)                                                                        \
    X(4, 4, 4, __VA_ARGS__)                                                                        \
    X(few, 5, 7, __VA_ARGS__) X(8, 8, 8, __VA_ARGS__) X(many, 9, QC_MAX_RANKS, __VA_ARGS__)
#endif
#define DEFINE_RANGE(range, least, most, name, ...)                                                \
    DEFINE_SUM(sum_##range##_##name, least, most, __VA_ARGS__)
#define LIST_RANGE(range, least, most, name) [(least)... COUNT_INDEX(most)] = sum_##range##_##name,

#define DEFINE_REDUCE(name, type, scale_mode, out_type, arithmetic, load, literal, lifted)         \
    EACH_RANGE(DEFINE_RANGE, name, type, out_type, arithmetic)                                     \
    static void reduce_##name(void *out, const qc_source *inputs, int count, size_t elements,      \
                              uint32_t group, unsigned hints) {                                    \
        static const reduce_parts self = {                                                         \
            type, out_type, scale_mode, load, literal, lifted, {EACH_RANGE(LIST_RANGE, name)}};    \
        reduce(out, inputs, count, elements, group, hints, &self);                                 \
    }

#define DEFINE_PLAIN_REDUCE(encoding, type, scale_mode, out_type)                                  \
    DEFINE_REDUCE(encoding##_##out_type, type, scale_mode, out_type, ADD, NULL, NULL, NULL)
EACH_PLAIN(DEFINE_PLAIN_REDUCE)

#define DEFINE_SCALED_REDUCE(encoding, type, scale_mode, out_type)                                 \
    static bool scales_##encoding##_##out_type(sum_run *run, size_t blocks) {                      \
        return load_ordinary_scales(run, blocks, type, scale_mode);                                \
    }                                                                                              \
    DEFINE_SUM(sum_literal_##encoding##_##out_type, 1, QC_MAX_RANKS, type, out_type, LITERAL)      \
    DEFINE_SUM(sum_lifted_##encoding##_##out_type, 1, QC_MAX_RANKS, type, out_type,                \
               (scale_mode) == QC_SCALE_MX ? LIFTED_FUSE : LIFTED)                                 \
    DEFINE_REDUCE(encoding##_##out_type, type, scale_mode, out_type,                               \
                  (scale_mode) == QC_SCALE_MX ? FUSE : SCALE_ADD, scales_##encoding##_##out_type,  \
                  sum_literal_##encoding##_##out_type,                                             \
                  QC_FLUSH_BITS ? sum_lifted_##encoding##_##out_type : NULL)
EACH_UNROTATED(DEFINE_SCALED_REDUCE)

#define DEFINE_CAST(out_type)                                                                      \
    static bool narrow_##out_type(uint8_t *out, const sum_run *run, size_t block, size_t end) {    \
        return cast_blocks(out, run, block, end, out_type);                                        \
    }                                                                                              \
    static void cast_##out_type(void *out, const float *in, size_t elements, unsigned hints) {     \
        static const reduce_parts self = {QC_FP32, out_type, .by_count[1] = narrow_##out_type};    \
        reduce(out, &(qc_source){in, NULL}, 1, elements, BLOCK, hints, &self);                     \
    }
DEFINE_CAST(QC_FP16)
DEFINE_CAST(QC_BF16)

static void cast_QC_FP32(void *out, const float *in, size_t elements, unsigned hints) {
    copy(out, in, elements * sizeof *in, hints);
}

#define DEFINE_MEASURE(name, in_type)                                                              \
    static void name##_##in_type(group_batch *batch, const uint8_t *in, size_t group_blocks) {     \
        measure_groups(batch, in, group_blocks, in_type);                                          \
    }
EACH_FLOAT(DEFINE_MEASURE, measure)

#define DEFINE_CHOOSE(name, encoding, type, scale_mode, ...)                                       \
    static uint8_t *name##_##encoding(group_batch *batch, uint8_t *out, qc_mx_rule rule) {         \
        return choose_scales(batch, out, rule, type, scale_mode);                                  \
    }
QC_EACH_UNROTATED(DEFINE_CHOOSE, choose)

#define DEFINE_ENCODE(name, ...)                                                                   \
    static void name(uint8_t *out, const uint8_t *in, size_t blocks, const float *factors,         \
                     const group_batch *batch, store_mode mode) {                                  \
        encode_blocks(out, in, blocks, factors, batch, mode, __VA_ARGS__);                         \
    }

#define DEFINE_QUANTIZE(encoding, type, scale_mode, in_type)                                       \
    DEFINE_ENCODE(encode_##encoding##_##in_type, type, scale_mode, in_type, false)                 \
    DEFINE_ENCODE(tiny_##encoding##_##in_type, type, scale_mode, in_type, true)                    \
    static void quantize_##encoding##_##in_type(void *codes, void *scales, const void *in,         \
                                                size_t elements, uint32_t group, qc_mx_rule rule,  \
                                                unsigned hints) {                                  \
        const quantize_parts self = {type,                                                         \
                                     in_type,                                                      \
                                     measure_##in_type,                                            \
                                     choose_##encoding,                                            \
                                     encode_##encoding##_##in_type,                                \
                                     has_tiny_groups(type, scale_mode, in_type)                    \
                                         ? tiny_##encoding##_##in_type                             \
                                         : encode_##encoding##_##in_type};                         \
        quantize(codes, scales, in, elements, group, rule, hints, &self);                          \
    }
EACH_UNROTATED(DEFINE_QUANTIZE)

#define DEFINE_ROTATED(encoding, type)                                                             \
    static void rotate_##type(vfloat *out, const uint8_t *in, size_t elements, size_t group,       \
                              size_t prefetch_bytes) {                                             \
        rotate_groups(out, in, elements, group, prefetch_bytes, type);                             \
    }                                                                                              \
    static void quantize_##encoding##_##type(void *codes, void *scales, const void *in,            \
                                             size_t elements, uint32_t group, qc_mx_rule rule,     \
                                             unsigned hints) {                                     \
        (void)rule;                                                                                \
        const quantize_parts int8 = {QC_INT8, QC_FP32, measure_QC_FP32, choose_QC_INT8_PT,         \
                                     .encode = encode_QC_INT8_PT_QC_FP32};                         \
        quantize_rotated(codes, scales, in, elements, group, hints, type, rotate_##type, &int8);   \
    }                                                                                              \
    static void reduce_##encoding##_##type(void *out, const qc_source *inputs, int count,          \
                                           size_t elements, uint32_t group, unsigned hints) {      \
        reduce_rotated(out, inputs, count, elements, group, hints, type);                          \
    }
EACH_FLOAT(DEFINE_ROTATED, QC_INT8R_PT)

#define DEFINE_EXCHANGE(encoding, type, scale_mode, float_type)                                    \
    static size_t exchange_##encoding##_##float_type(const qc_exchange *x, size_t first,           \
                                                     size_t end) {                                 \
        const arithmetic scaled = (scale_mode) == QC_SCALE_MX ? FUSE : SCALE_ADD;                  \
        const exchange_kind kind = {{type, float_type, qc_is_float(type) ? ADD : scaled},          \
                                    scale_mode};                                                   \
        return QC_HAS_MERGED_LOOP(type, float_type) ? exchange(x, first, end, kind) : first;       \
    }
EACH_PLAIN(DEFINE_EXCHANGE)
EACH_UNROTATED(DEFINE_EXCHANGE)

static size_t exchange_QC_INT8R_PT_QC_BF16(const qc_exchange *x, size_t first, size_t end) {
    return exchange_rotated(x, first, end);
}

#define SET_EXCHANGE(encoding, type, scale_mode, float_type)                                       \
    if (QC_HAS_MERGED_LOOP(type, float_type) && OVERRIDES(type, float_type))                       \
        table->exchange[encoding][float_type] = exchange_##encoding##_##float_type;

DEFINE_FILL_TABLE(table->has_short_lead = IS_AVX2;
                  EACH_PLAIN(SET_EXCHANGE) EACH_UNROTATED(SET_EXCHANGE)
                      SET_EXCHANGE(QC_INT8R_PT, QC_INT8R, QC_SCALE_PT, QC_BF16))

#endif
