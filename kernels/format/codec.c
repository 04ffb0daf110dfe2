#include "format/codec.h"

float qc_decode(qc_type type, uint8_t code) {
    return qc_types[type].decode(&qc_types[type], code);
}

uint8_t qc_encode(qc_type type, double value) {
    const qc_type_info *info = &qc_types[type];
    const double largest = info->largest, magnitude = __builtin_fabs(value);
    return info->encode(info, magnitude < largest ? magnitude : largest, __builtin_signbit(value));
}

static int floor_log2(double magnitude) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return (int)(bits >> 52) - 1023;
}

static int round_to_even(double magnitude) {
    return (int)(magnitude + 0x1p52 - 0x1p52);
}

/* ---- int8: ties go to even ---- */

float qc_decode_int8(const qc_type_info *type, uint8_t code) {
    (void)type;
    return (int8_t)code;
}

uint8_t qc_encode_int8(const qc_type_info *type, double magnitude, bool negative) {
    (void)type;
    return (uint8_t)(round_to_even(magnitude) * (negative ? -1 : 1));
}

/* ---- Minifloats: ties go to even ---- */

/* A code beyond the largest value is NaN. */
float qc_decode_minifloat(const qc_type_info *type, uint8_t code) {
    const int one = 1 << type->mantissa_bits, sign_bit = 1 << (type->bits - 1);
    const int field = (code & (sign_bit - 1)) / one, mantissa = code % one;
    const int exponent = type->least_exponent + (field ? field - 1 : 0);
    const float magnitude = (float)(field ? one + mantissa : mantissa) *
                            qc_power_of_two(exponent - type->mantissa_bits);
    if (magnitude > type->largest) return __builtin_nanf("");
    return code & sign_bit ? -magnitude : magnitude;
}

/* An e5m2 code is the top byte of an fp16, and has that type's infinities and NaNs. */
float qc_decode_e5m2(const qc_type_info *type, uint8_t code) {
    (void)type;
    return qc_fp16_value((uint16_t)(code << 8));
}

uint8_t qc_encode_minifloat(const qc_type_info *type, double magnitude, bool negative) {
    int exponent = floor_log2(magnitude);
    if (exponent < type->least_exponent) exponent = type->least_exponent;
    const int steps = round_to_even(magnitude * qc_power_of_two(type->mantissa_bits - exponent));
    const int code = ((exponent - type->least_exponent) << type->mantissa_bits) + steps;
    return (uint8_t)(code | negative << (type->bits - 1));
}

/* ---- HiFloat8: ties go away from zero, and the code of -0 is NaN ---- */

/* HiFloat8's exponents fall into classes by absolute value: 8 to 15, 4 to 7, 2 to 3, and 1. After
 * the sign bit, a code holds its class's prefix, the exponent's sign, |exponent| - `first`, and the
 * mantissa. Exponent 0 and the values below 2^-15 belong to no class. */
static const struct hif8_class {
    int prefix, sign_bit, first, mantissa_bits;
} hif8_classes[] = {{0x60, 0x10, 8, 1}, {0x40, 0x10, 4, 2}, {0x20, 0x10, 2, 3}, {0x10, 0x08, 1, 3}};

static float hif8_magnitude(int code) {
    if (code == 0x6F) return __builtin_inff();
    if (code < 8) return code ? qc_power_of_two(code - 23) : 0;
    if (code < 16) return (float)code / 8;
    const struct hif8_class *class = hif8_classes;
    while (code < class->prefix)
        class += 1;
    const int one = 1 << class->mantissa_bits;
    const int distance = class->first + (code & (class->sign_bit - 1)) / one;
    const int exponent = code & class->sign_bit ? -distance : distance;
    return (float)(one + code % one) * qc_power_of_two(exponent - class->mantissa_bits);
}

float qc_decode_hif8(const qc_type_info *type, uint8_t code) {
    (void)type;
    if (code == 0x80) return __builtin_nanf("");
    return code & 0x80 ? -hif8_magnitude(code & 0x7F) : hif8_magnitude(code);
}

static int hif8_code(double magnitude) {
    if (magnitude < 0x1p-23) return 0;
    const int exponent = floor_log2(magnitude), distance = exponent < 0 ? -exponent : exponent;
    if (exponent == -23) return 1;

    int first_code = exponent ? exponent + 23 : 8, mantissa_bits = exponent ? 0 : 3;
    if (distance >= 1 && distance <= 15) {
        const struct hif8_class *class = hif8_classes;
        while (distance < class->first)
            class += 1;
        mantissa_bits = class->mantissa_bits;
        first_code = class->prefix | (exponent < 0 ? class->sign_bit : 0) |
                     (distance - class->first) << mantissa_bits;
    }
    const int one = 1 << mantissa_bits;
    const int steps = (int)(magnitude * qc_power_of_two(mantissa_bits - exponent) + 0.5);
    /* A value that rounds up to the next power of two is encoded again as that power. Adding 1 to
     * the code would be wrong, because the codes are not in order of exponent. */
    return steps == 2 * one ? hif8_code(qc_power_of_two(exponent + 1)) : first_code + steps - one;
}

uint8_t qc_encode_hif8(const qc_type_info *type, double magnitude, bool negative) {
    (void)type;
    const int code = hif8_code(magnitude);
    return (uint8_t)(negative && code ? code | 0x80 : code);
}
