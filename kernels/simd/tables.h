/* The lists of kernels, from which the table of each variant (see variants.h) is generated. Each
 * row gives its kernels' function names, which are what a profiler shows. Inner loops add a suffix:
 * reduce_int8_pt_bf16_sum_2 is the loop of reduce_int8_pt_bf16 for two inputs. */
#ifndef QC_SIMD_TABLES_H
#define QC_SIMD_TABLES_H

#include "simd/variants.h"

/* ALWAYS_INLINE and SPECIALISED mark functions that are called with constant types. Inlining gives
 * each caller a loop compiled for its own types. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#ifdef QC_SANITIZED /* with sanitizers, the inlined copies would take minutes to compile */
#define SPECIALISED static inline
#else
#define SPECIALISED ALWAYS_INLINE
#endif

/* Each list calls X(name, encoding, type of its elements, scale mode, float type) for every kernel.
 * The float type is what a reduce writes, or what a quantizer reads. */
/* clang-format off */
#define EACH_FLOAT_REDUCE(X) \
    FLOATS(X, FP32, reduce_fp32_fp32, reduce_fp32_fp16, reduce_fp32_bf16) \
    FLOATS(X, FP16, reduce_fp16_fp32, reduce_fp16_fp16, reduce_fp16_bf16) \
    FLOATS(X, BF16, reduce_bf16_fp32, reduce_bf16_fp16, reduce_bf16_bf16)

#define EACH_SCALED_REDUCE(X) \
    CODES(X, INT8, PT, reduce_int8_pt_fp32, reduce_int8_pt_fp16, reduce_int8_pt_bf16) \
    CODES(X, E4M3, PT, reduce_e4m3_pt_fp32, reduce_e4m3_pt_fp16, reduce_e4m3_pt_bf16) \
    CODES(X, E5M2, PT, reduce_e5m2_pt_fp32, reduce_e5m2_pt_fp16, reduce_e5m2_pt_bf16) \
    CODES(X, HIF8, PT, reduce_hif8_pt_fp32, reduce_hif8_pt_fp16, reduce_hif8_pt_bf16) \
    CODES(X, E4M3, MX, reduce_e4m3_mx_fp32, reduce_e4m3_mx_fp16, reduce_e4m3_mx_bf16) \
    CODES(X, E5M2, MX, reduce_e5m2_mx_fp32, reduce_e5m2_mx_fp16, reduce_e5m2_mx_bf16) \
    CODES(X, E2M1, MX, reduce_e2m1_mx_fp32, reduce_e2m1_mx_fp16, reduce_e2m1_mx_bf16)

#define EACH_ROTATED_REDUCE(X) \
    CODES(X, INT8R, PT, reduce_int8r_pt_fp32, reduce_int8r_pt_fp16, reduce_int8r_pt_bf16)

#define EACH_SCALED_QUANTIZE(X) \
    CODES(X, INT8, PT, quantize_int8_pt_fp32, quantize_int8_pt_fp16, quantize_int8_pt_bf16) \
    CODES(X, E4M3, PT, quantize_e4m3_pt_fp32, quantize_e4m3_pt_fp16, quantize_e4m3_pt_bf16) \
    CODES(X, E5M2, PT, quantize_e5m2_pt_fp32, quantize_e5m2_pt_fp16, quantize_e5m2_pt_bf16) \
    CODES(X, HIF8, PT, quantize_hif8_pt_fp32, quantize_hif8_pt_fp16, quantize_hif8_pt_bf16) \
    CODES(X, E4M3, MX, quantize_e4m3_mx_fp32, quantize_e4m3_mx_fp16, quantize_e4m3_mx_bf16) \
    CODES(X, E5M2, MX, quantize_e5m2_mx_fp32, quantize_e5m2_mx_fp16, quantize_e5m2_mx_bf16) \
    CODES(X, E2M1, MX, quantize_e2m1_mx_fp32, quantize_e2m1_mx_fp16, quantize_e2m1_mx_bf16)

#define EACH_ROTATED_QUANTIZE(X) \
    CODES(X, INT8R, PT, quantize_int8r_pt_fp32, quantize_int8r_pt_fp16, quantize_int8r_pt_bf16)

/* Lists the types for which one loop does a whole step of a hand-over: unquantized floats, and fp16
 * or bf16 sent as int8, e4m3, e5m2 or e2m1. For those codes, the loop can round this rank's input
 * to the codes' values in fp32 registers, without making the codes. */
#define EACH_HAND_OVER(X) \
    X(hand_over_fp32, QC_PLAIN_FP32, QC_FP32, QC_SCALE_PT, QC_FP32) \
    X(hand_over_fp16, QC_PLAIN_FP16, QC_FP16, QC_SCALE_PT, QC_FP16) \
    X(hand_over_bf16, QC_PLAIN_BF16, QC_BF16, QC_SCALE_PT, QC_BF16) \
    HALVES(X, INT8, PT, hand_over_int8_pt_fp16, hand_over_int8_pt_bf16) \
    HALVES(X, E4M3, PT, hand_over_e4m3_pt_fp16, hand_over_e4m3_pt_bf16) \
    HALVES(X, E5M2, PT, hand_over_e5m2_pt_fp16, hand_over_e5m2_pt_bf16) \
    HALVES(X, E4M3, MX, hand_over_e4m3_mx_fp16, hand_over_e4m3_mx_bf16) \
    HALVES(X, E5M2, MX, hand_over_e5m2_mx_fp16, hand_over_e5m2_mx_bf16) \
    HALVES(X, E2M1, MX, hand_over_e2m1_mx_fp16, hand_over_e2m1_mx_bf16)

/* Calls X(name, type, reduction) for each loop of the fold kernel, whose inputs and output have the
 * same type. formula.c builds the other reductions of fp32, fp16 and bf16, such as the mean. */
#define EACH_FOLD(X) \
    EXTREMES(X, FP32, max_fp32, min_fp32) \
    EXTREMES(X, FP16, max_fp16, min_fp16) \
    EXTREMES(X, BF16, max_bf16, min_bf16) \
    EXTREMES(X, FP64, max_fp64, min_fp64) SUMS(X, FP64, sum_fp64, mean_fp64) \
    EXTREMES(X, INT32, max_int32, min_int32) SUMS(X, INT32, sum_int32, mean_int32) \
    EXTREMES(X, INT64, max_int64, min_int64) SUMS(X, INT64, sum_int64, mean_int64) \
    X(premul_sum_fp32, QC_FP32, QC_REDUCE_PREMUL_SUM) \
    X(premul_sum_fp64, QC_FP64, QC_REDUCE_PREMUL_SUM)

#define HALVES(X, type, scale, fp16_name, bf16_name) \
    X(fp16_name, QC_##type##_##scale, QC_##type, QC_SCALE_##scale, QC_FP16) \
    X(bf16_name, QC_##type##_##scale, QC_##type, QC_SCALE_##scale, QC_BF16)
#define EXTREMES(X, type, max, min) \
    X(max, QC_##type, QC_REDUCE_MAX) X(min, QC_##type, QC_REDUCE_MIN)
#define SUMS(X, type, sum, mean) X(sum, QC_##type, QC_REDUCE_SUM) X(mean, QC_##type, QC_REDUCE_MEAN)
#define FLOATS(X, type, ...) BY_FLOAT(X, QC_PLAIN_##type, QC_##type, QC_SCALE_PT, __VA_ARGS__)
#define CODES(X, type, scale, ...) \
    BY_FLOAT(X, QC_##type##_##scale, QC_##type, QC_SCALE_##scale, __VA_ARGS__)
#define BY_FLOAT(X, encoding, type, scale_mode, fp32_name, fp16_name, bf16_name) \
    X(fp32_name, encoding, type, scale_mode, QC_FP32) \
    X(fp16_name, encoding, type, scale_mode, QC_FP16) \
    X(bf16_name, encoding, type, scale_mode, QC_BF16)
/* clang-format on */

#define EACH_REDUCE(X) EACH_FLOAT_REDUCE(X) EACH_SCALED_REDUCE(X) EACH_ROTATED_REDUCE(X)
#define EACH_QUANTIZE(X) EACH_SCALED_QUANTIZE(X) EACH_ROTATED_QUANTIZE(X)

/* Says whether a variant defines its own kernel from `in_type` to `out_type`, rather than
 * inheriting one. For the copy and fold kernels, both types are QC_TYPE_NONE. Being a macro, it
 * lets the compiler discard unused kernels before optimizing them. */
#ifndef OVERRIDES
#define OVERRIDES(in_type, out_type) true
#endif

/* A variant may define OVERRIDES_SCALE to narrow OVERRIDES to one scale mode, such as mx. A reduce
 * or hand-over kernel is overridden only if both macros are true of it. */
#ifndef OVERRIDES_SCALE
#define OVERRIDES_SCALE(scale_mode) true
#endif

#define SET_REDUCE(name, encoding, type, scale_mode, out_type)                                     \
    if (OVERRIDES(type, out_type) && OVERRIDES_SCALE(scale_mode))                                  \
        table->reduce[encoding][out_type] = name;
#define SET_QUANTIZE(name, encoding, type, scale_mode, in_type)                                    \
    if (OVERRIDES(in_type, type)) table->quantize[encoding][in_type] = name;
#define SET_HAND_OVER(name, encoding, type, scale_mode, float_type)                                \
    if (OVERRIDES(type, float_type) && OVERRIDES_SCALE(scale_mode))                                \
        table->hand_over[encoding][float_type] = name;

/* In a file that is compiled with -DVARIANT=avx2, FOR_VARIANT(fill) is fill_avx2. */
#define FOR_VARIANT(name) WITH_SUFFIX(name, VARIANT)
#define WITH_SUFFIX(name, suffix) PASTE(name, suffix)
#define PASTE(a, b) a##_##b

#endif
