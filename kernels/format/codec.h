/* Scalar encoding and decoding of single numbers. This code defines each type, so it is written for
 * clarity. It expects the default floating-point mode. */
#ifndef QC_FORMAT_CODEC_H
#define QC_FORMAT_CODEC_H

#include <string.h>

#include "format/format.h"

enum { QC_E8M0_NAN = 255 };

/* With pt (fp32) scales, the quantizer computes a group's scale from its largest magnitude. It uses
 * this value instead if that magnitude is smaller but not zero. The scale and its reciprocal are
 * then normal floats for every type of code. */
#define QC_PT_LEAST_AMAX 0x1p-110f

static inline uint32_t qc_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float qc_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float qc_power_of_two(int exponent) {
    return qc_bits_float((uint32_t)(exponent + 127) << 23);
}

/* Returns the value of a code, which is in the low bits of the byte. */
float qc_decode(qc_type type, uint8_t code);

/* Returns the code nearest to a finite value, saturating. Ties follow the type's own rule. */
uint8_t qc_encode(qc_type type, double value);

/* Returns the code of value * factor. The product is rounded to fp32 first, unless the type (such
 * as int8) is defined to round the exact product. */
static inline uint8_t qc_encode_scaled(qc_type type, float value, float factor) {
    return qc_encode(type, qc_types[type].exact_product ? (double)value * factor : value * factor);
}

static inline float qc_e8m0_value(uint8_t code) {
    if (code == QC_E8M0_NAN) return __builtin_nanf("");
    return code ? qc_bits_float((uint32_t)code << 23) : 0x1p-127f;
}

static inline float qc_fp16_value(uint16_t bits) {
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16, magnitude = bits & 0x7FFF;
    if (magnitude >= 0x7C00) return qc_bits_float(sign | 0x7F800000 | magnitude << 13);
    if (magnitude < 0x400) return qc_bits_float(sign | qc_float_bits((float)magnitude * 0x1p-24f));
    return qc_bits_float(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

/* Returns bits / 2^shift, with ties to even. */
static inline uint32_t qc_shift_to_even(uint32_t bits, int shift) {
    return (bits + (1u << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static inline uint16_t qc_fp16_bits(float value) {
    const uint32_t bits = qc_float_bits(value), sign = bits >> 16 & 0x8000;
    const uint32_t magnitude = bits & 0x7FFFFFFF;
    const int exponent = (int)(magnitude >> 23) - 127;
    if (magnitude > 0x7F800000) return (uint16_t)(sign | 0x7E00);
    if (exponent > 15) return (uint16_t)(sign | 0x7C00);
    if (exponent < -25) return (uint16_t)sign;
    if (exponent < -14)
        return (uint16_t)(sign | qc_shift_to_even((bits & 0x7FFFFF) | 0x800000, -1 - exponent));
    return (uint16_t)(sign | qc_shift_to_even(magnitude - ((127 - 15) << 23), 13));
}

static inline uint16_t qc_bf16_bits(float value) {
    const uint32_t bits = qc_float_bits(value);
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0 : (uint16_t)qc_shift_to_even(bits, 16);
}

/* Loads element `index` of an array of fp32, fp16 or bf16, which need not be aligned. */
static inline float qc_load_float(const void *array, qc_type type, size_t index) {
    if (type == QC_FP32) {
        float value;
        memcpy(&value, (const char *)array + 4 * index, 4);
        return value;
    }
    uint16_t bits;
    memcpy(&bits, (const char *)array + 2 * index, 2);
    return type == QC_FP16 ? qc_fp16_value(bits) : qc_bits_float((uint32_t)bits << 16);
}

/* Stores element `index` of an array of fp32, fp16 or bf16, rounding with ties to even. */
static inline void qc_store_float(void *array, qc_type type, size_t index, float value) {
    if (type == QC_FP32) {
        memcpy((char *)array + 4 * index, &value, 4);
        return;
    }
    const uint16_t bits = type == QC_FP16 ? qc_fp16_bits(value) : qc_bf16_bits(value);
    memcpy((char *)array + 2 * index, &bits, 2);
}

/* qc_load_real() and qc_store_real() take fp64 as well as fp32, fp16 and bf16. Unless `type` is
 * fp64, a value to be stored must be exactly representable in fp32. */
static inline double qc_load_real(const void *array, qc_type type, size_t index) {
    if (type != QC_FP64) return qc_load_float(array, type, index);
    double value;
    memcpy(&value, (const char *)array + 8 * index, 8);
    return value;
}

static inline void qc_store_real(void *array, qc_type type, size_t index, double value) {
    if (type == QC_FP64)
        memcpy((char *)array + 8 * index, &value, 8);
    else
        qc_store_float(array, type, index, (float)value);
}

/* Loads element `index` of an array of int32 or int64, which need not be aligned. */
static inline int64_t qc_load_integer(const void *array, qc_type type, size_t index) {
    int64_t value = 0;
    memcpy(&value, (const char *)array + qc_type_bytes(type, index), type == QC_INT32 ? 4 : 8);
    return type == QC_INT32 ? (int32_t)value : value;
}

static inline void qc_store_integer(void *array, qc_type type, size_t index, int64_t value) {
    memcpy((char *)array + qc_type_bytes(type, index), &value, type == QC_INT32 ? 4 : 8);
}

static inline uint8_t qc_load_code(const void *codes, qc_type type, size_t index) {
    const uint8_t *bytes = codes;
    return qc_is_nibble(type) ? bytes[index / 2] >> index % 2 * 4 & 15 : bytes[index];
}

static inline float qc_load_scale(const void *scales, qc_scale scale, size_t index) {
    if (scale == QC_SCALE_PT) return qc_load_float(scales, QC_FP32, index);
    return qc_e8m0_value(((const uint8_t *)scales)[index]);
}

#endif
