/* The table of element types. It holds everything that differs between types except their
 * arithmetic. There are two kinds of scale: pt scales are fp32, and mx scales are powers of two. */
#ifndef QC_FORMAT_TYPES_H
#define QC_FORMAT_TYPES_H

#include <qcoll/qcoll.h>

typedef struct qc_type_info qc_type_info;

/* The types of the functions in codec.c that decode and encode one number. A code is in the low
 * bits of its byte, and `magnitude` is at most the type's `largest`. */
typedef float qc_decode_fn(const qc_type_info *type, uint8_t code);
typedef uint8_t qc_encode_fn(const qc_type_info *type, double magnitude, bool negative);

struct qc_type_info {
    uint8_t bits; /* per element; of two 4-bit codes in a byte, the first is the low nibble */
    bool takes_pt, takes_mx;
    const char *safetensors_dtype; /* "U8" if safetensors has no name for the type */
    const char *python_dtypes;     /* NumPy/torch dtypes that hold the type; the first is default */
    int fraction_bits;             /* mantissa bits of fp64, fp32, fp16 or bf16; 0 for others */

    /* The rest is for codes only. */
    qc_decode_fn *decode;
    qc_encode_fn *encode;
    float largest; /* the magnitude at which the quantizer saturates */
    /* With pt scales, a group's largest magnitude is scaled to this value. 0 means `largest`. */
    float pt_target;
    /* If true, the quantizer rounds the exact product of a value and the inverse scale to a code.
     * If false, the product is rounded to fp32 first. */
    bool exact_product;
    bool narrow_range; /* no infinity, and all values are multiples of 2^-9 below 2^10 */
    bool is_rotated;   /* each group is transformed before quantizing: see rotation.h */
    /* The next two fields are only for a minifloat: a code whose bits are laid out as in IEEE
     * 754. */
    int mantissa_bits, least_exponent; /* the least exponent of a normal value */
};

qc_decode_fn qc_decode_int8, qc_decode_minifloat, qc_decode_e5m2, qc_decode_hif8;
qc_encode_fn qc_encode_int8, qc_encode_minifloat, qc_encode_hif8;

/* Each list below calls ROW(extra arguments, type, name, bits, takes pt scales, takes mx scales,
 * other fields) once per type. The lists are macros because the tables of names and of encodings
 * are generated from them too. */
/* clang-format off */
#define QC_FLOAT_ROWS(ROW, ...) \
    ROW(__VA_ARGS__, QC_FP32, "fp32", 32, 0, 0, \
        .safetensors_dtype = "F32", .python_dtypes = "float32", .fraction_bits = 23) \
    ROW(__VA_ARGS__, QC_FP16, "fp16", 16, 0, 0, \
        .safetensors_dtype = "F16", .python_dtypes = "float16", .fraction_bits = 10) \
    ROW(__VA_ARGS__, QC_BF16, "bf16", 16, 0, 0, \
        .safetensors_dtype = "BF16", .python_dtypes = "bfloat16", .fraction_bits = 7)

#define QC_UNROTATED_ROWS(ROW, ...) \
    ROW(__VA_ARGS__, QC_INT8, "int8", 8, 1, 0, \
        .largest = 127, .exact_product = true, .narrow_range = true, \
        .decode = qc_decode_int8, .encode = qc_encode_int8, \
        .safetensors_dtype = "I8", .python_dtypes = "int8") \
    ROW(__VA_ARGS__, QC_E4M3, "e4m3", 8, 1, 1, \
        .largest = 448, .mantissa_bits = 3, .least_exponent = -6, .narrow_range = true, \
        .decode = qc_decode_minifloat, .encode = qc_encode_minifloat, \
        .safetensors_dtype = "F8_E4M3", .python_dtypes = "float8_e4m3fn uint8") \
    ROW(__VA_ARGS__, QC_E5M2, "e5m2", 8, 1, 1, \
        .largest = 57344, .mantissa_bits = 2, .least_exponent = -14, \
        .decode = qc_decode_e5m2, .encode = qc_encode_minifloat, \
        .safetensors_dtype = "F8_E5M2", .python_dtypes = "float8_e5m2 uint8") \
    /* HiFloat8 loses mantissa bits above 16, so a group's largest magnitude is scaled to 16. */ \
    ROW(__VA_ARGS__, QC_HIF8, "hif8", 8, 1, 0, \
        .largest = 32768, .pt_target = 16, \
        .decode = qc_decode_hif8, .encode = qc_encode_hif8, \
        .safetensors_dtype = "U8", .python_dtypes = "uint8") \
    ROW(__VA_ARGS__, QC_E2M1, "e2m1", 4, 0, 1, \
        .largest = 6, .mantissa_bits = 1, .least_exponent = 0, .narrow_range = true, \
        .decode = qc_decode_minifloat, .encode = qc_encode_minifloat, \
        .safetensors_dtype = "F4", .python_dtypes = "uint8 float4_e2m1fn_x2")

#define QC_ROTATED_ROWS(ROW, ...) \
    ROW(__VA_ARGS__, QC_INT8R, "int8r", 8, 1, 0, \
        .largest = 127, .exact_product = true, .is_rotated = true, \
        .decode = qc_decode_int8, .encode = qc_encode_int8, \
        .safetensors_dtype = "I8", .python_dtypes = "int8")

/* These types are never quantized or converted. Bytes are only moved. */
#define QC_UNCONVERTED_ROWS(ROW, ...) \
    ROW(__VA_ARGS__, QC_FP64, "fp64", 64, 0, 0, \
        .safetensors_dtype = "F64", .python_dtypes = "float64", .fraction_bits = 52) \
    ROW(__VA_ARGS__, QC_INT32, "int32", 32, 0, 0, \
        .safetensors_dtype = "I32", .python_dtypes = "int32") \
    ROW(__VA_ARGS__, QC_INT64, "int64", 64, 0, 0, \
        .safetensors_dtype = "I64", .python_dtypes = "int64") \
    ROW(__VA_ARGS__, QC_BYTE, "byte", 8, 0, 0, \
        .safetensors_dtype = "U8", .python_dtypes = "uint8")
/* clang-format on */

/* Calls X(type, name, bits, takes pt scales, takes mx scales, other fields) for every type. */
#define QC_EACH_TYPE(X)                                                                            \
    QC_FLOAT_ROWS(QC_APPLY, X) QC_EACH_CODE_TYPE(X) QC_UNCONVERTED_ROWS(QC_APPLY, X)
#define QC_EACH_CODE_TYPE(X) QC_UNROTATED_ROWS(QC_APPLY, X) QC_ROTATED_ROWS(QC_APPLY, X)
#define QC_APPLY(X, ...) X(__VA_ARGS__)

/* Calls X(argument, encoding, type, scale, name, bits) for each valid pair of a code type and a
 * kind of scale, such as e4m3/mx. */
#define QC_EACH_QUANTIZED(X, argument)                                                             \
    QC_EACH_UNROTATED(X, argument) QC_ROTATED_ROWS(QC_WITH_PT, X, argument)
#define QC_EACH_UNROTATED(X, argument)                                                             \
    QC_UNROTATED_ROWS(QC_WITH_PT, X, argument) QC_UNROTATED_ROWS(QC_WITH_MX, X, argument)
#define QC_WITH_PT(X, argument, type, name, bits, pt, mx, ...)                                     \
    QC_IF_##pt(X(argument, type##_PT, type, QC_SCALE_PT, name "/pt", bits))
#define QC_WITH_MX(X, argument, type, name, bits, pt, mx, ...)                                     \
    QC_IF_##mx(X(argument, type##_MX, type, QC_SCALE_MX, name "/mx", bits))
#define QC_IF_0(...)
#define QC_IF_1(...) __VA_ARGS__

/* The table is defined in this header so that the compiler can constant-fold a lookup such as
 * qc_types[QC_INT8].bits. */
#define QC_TYPE_ROW(type, name, bits, ...) [type] = {bits, __VA_ARGS__},
static const qc_type_info qc_types[] = {QC_EACH_TYPE(QC_TYPE_ROW)};

/* fp32, fp16 and bf16 come first in qc_type, so an array indexed by them needs only QC_FLOAT_TYPES
 * entries. Entry 0, QC_TYPE_NONE, is unused. */
enum { QC_FLOAT_TYPES = QC_BF16 + 1, QC_TYPE_COUNT = sizeof qc_types / sizeof *qc_types };
#define QC_FIRST_CODE_TYPE QC_INT8
#define QC_LAST_CODE_TYPE QC_INT8R

/* Says whether this is one of the floats that are summed in fp32, and can be quantized. */
static inline bool qc_is_float(qc_type type) {
    return type == QC_FP32 || type == QC_FP16 || type == QC_BF16;
}

static inline bool qc_is_integer(qc_type type) {
    return type == QC_INT32 || type == QC_INT64;
}

/* Says whether this is a type that is never quantized or converted: fp64, an integer or a byte. */
static inline bool qc_is_unconverted(qc_type type) {
    return type >= QC_FP64 && type <= QC_BYTE;
}

static inline bool qc_is_code(qc_type type) {
    return (unsigned)type < QC_TYPE_COUNT && qc_types[type].decode;
}

/* Says whether this is a type whose elements need no scale. */
static inline bool qc_is_plain(qc_type type) {
    return type != QC_TYPE_NONE && (unsigned)type < QC_TYPE_COUNT && !qc_is_code(type);
}

static inline size_t qc_float_bytes(qc_type type) {
    return type == QC_FP32 ? 4 : 2;
}

static inline size_t qc_type_bytes(qc_type type, size_t elements) {
    return (elements * qc_types[type].bits + 7) / 8;
}

static inline bool qc_is_nibble(qc_type type) {
    return qc_types[type].bits == 4;
}

static inline bool qc_is_minifloat(qc_type type) {
    return qc_types[type].mantissa_bits != 0;
}

/* Returns the default kind of scale for codes of `type`: pt, unless the type takes only mx. */
static inline qc_scale qc_default_scale(qc_type type) {
    return qc_types[type].takes_mx && !qc_types[type].takes_pt ? QC_SCALE_MX : QC_SCALE_PT;
}

static inline float qc_largest_code_value(qc_type type) {
    return qc_types[type].largest;
}

/* Returns the value to which pt scaling maps a group's largest magnitude, give or take rounding. */
static inline float qc_pt_target(qc_type type) {
    return qc_types[type].pt_target ? qc_types[type].pt_target : qc_types[type].largest;
}

#endif
