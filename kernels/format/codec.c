#include "format/codec.h"

static float power_of_two(int exponent) {
    return qc_bits_float((uint32_t)(exponent + 127) << 23);
}

/* The formats that are laid out as IEEE 754's are. */
typedef struct minifloat {
    int mantissa_bits;
    int least_exponent; /* of a normal value */
    uint8_t sign_bit;
} minifloat;

static minifloat minifloat_of(qc_type type) {
    if (type == QC_E4M3) return (minifloat){3, -6, 0x80};
    if (type == QC_E5M2) return (minifloat){2, -14, 0x80};
    return (minifloat){1, 0, 0x08};
}

static float decode_minifloat(minifloat format, uint8_t code) {
    const int one = 1 << format.mantissa_bits;
    const int field = (code & (format.sign_bit - 1)) / one, mantissa = code % one;
    const int exponent = format.least_exponent + (field ? field - 1 : 0);
    const float magnitude =
        (float)(field ? one + mantissa : mantissa) * power_of_two(exponent - format.mantissa_bits);
    return code & format.sign_bit ? -magnitude : magnitude;
}

/* HiFloat8's classes of exponents, from the widest: a prefix, the exponent's sign, its offset from
 * `first`, and the mantissa. Exponent 0 and the values below 2^-15 stand apart. */
static const struct hif8_class {
    int prefix, sign_bit, first, mantissa_bits;
} hif8_classes[] = {{0x60, 0x10, 8, 1}, {0x40, 0x10, 4, 2}, {0x20, 0x10, 2, 3}, {0x10, 0x08, 1, 3}};

static float hif8_magnitude(int code) {
    if (code == 0x6F) return __builtin_inff();
    if (code < 8) return code ? power_of_two(code - 23) : 0;
    if (code < 16) return (float)code / 8;
    const struct hif8_class *class = hif8_classes;
    while (code < class->prefix)
        class += 1;
    const int one = 1 << class->mantissa_bits;
    const int distance = class->first + (code & (class->sign_bit - 1)) / one;
    const int exponent = code & class->sign_bit ? -distance : distance;
    return (float)(one + code % one) * power_of_two(exponent - class->mantissa_bits);
}

float qc_decode(qc_type type, uint8_t code) {
    const float nan = __builtin_nanf("");
    switch (type) {
    case QC_INT8: return (int8_t)code;
    case QC_E5M2: return qc_fp16_value((uint16_t)(code << 8));
    case QC_HIF8:
        if (code == 0x80) return nan;
        return code & 0x80 ? -hif8_magnitude(code & 0x7F) : hif8_magnitude(code);
    default:
        if (type == QC_E4M3 && (code & 0x7F) == 0x7F) return nan;
        return decode_minifloat(minifloat_of(type), code);
    }
}

static int floor_log2(double magnitude) {
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return (int)(bits >> 52) - 1023;
}

static int round_to_even(double magnitude) {
    return (int)(magnitude + 0x1p52 - 0x1p52);
}

static int encode_minifloat(minifloat format, double magnitude) {
    int exponent = floor_log2(magnitude);
    if (exponent < format.least_exponent) exponent = format.least_exponent;
    const int steps = round_to_even(magnitude * power_of_two(format.mantissa_bits - exponent));
    return ((exponent - format.least_exponent) << format.mantissa_bits) + steps;
}

static int encode_hif8(double magnitude) {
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
    const int steps = (int)(magnitude * power_of_two(mantissa_bits - exponent) + 0.5);
    /* Codes do not rise with the exponent, so a carry starts again. */
    return steps == 2 * one ? encode_hif8(power_of_two(exponent + 1)) : first_code + steps - one;
}

uint8_t qc_encode(qc_type type, double value) {
    const bool negative = __builtin_signbit(value);
    const double largest = qc_largest_code_value(type), unclipped = __builtin_fabs(value);
    const double magnitude = unclipped < largest ? unclipped : largest;
    if (type == QC_INT8) return (uint8_t)(round_to_even(magnitude) * (negative ? -1 : 1));
    if (type == QC_HIF8) {
        const int code = encode_hif8(magnitude);
        return (uint8_t)(negative && code ? code | 0x80 : code);
    }
    const minifloat format = minifloat_of(type);
    return (uint8_t)(encode_minifloat(format, magnitude) | (negative ? format.sign_bit : 0));
}
