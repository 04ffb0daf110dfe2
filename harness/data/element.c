#include "data/element.h"

#include <inttypes.h>
#include <math.h>

#include "format/codec.h"

static const struct {
    int mantissa_bits, least_exponent;
} floats[QC_FLOAT_TYPES] = {[QC_FP32] = {23, -126}, [QC_FP16] = {10, -14}, [QC_BF16] = {7, -126}};

element element_at(tensor t, qc_encoding encoding, uint32_t group, size_t index) {
    const qc_encoding_info *info = &qc_encodings[encoding];
    if (is_quantized(encoding)) {
        const uint8_t code = qc_load_code(t.data, info->type, index);
        return (element){encoding, qc_decode(info->type, code),
                         qc_load_scale(t.scales, info->scale, index / group), code};
    }
    element e = {encoding, .scale = 1};
    const size_t bytes = qc_type_bytes(info->type, 1);
    memcpy(&e.bits, t.data + index * bytes, bytes); /* assumes a little-endian CPU */
    e.value = qc_types[info->type].fraction_bits ? qc_load_real(t.data, info->type, index)
              : qc_is_integer(info->type) ? (double)qc_load_integer(t.data, info->type, index)
                                          : (double)e.bits;
    return e;
}

static bool same_float(float a, float b) {
    return qc_float_bits(a) == qc_float_bits(b) || (isnan(a) && isnan(b));
}

bool same_element(element a, element b) {
    if (!is_quantized(a.encoding)) return a.bits == b.bits || (isnan(a.value) && isnan(b.value));
    return a.bits == b.bits && same_float(a.scale, b.scale);
}

static double floats_apart(qc_type type, float got, float due, double magnitude) {
    if (same_float(got, due)) return 0;
    if (!isfinite(got) || !isfinite(due)) return INFINITY;
    const double exponent = fmax(logb(fmax(fabsf(due), magnitude)), floats[type].least_exponent);
    return fabs((double)got - due) / exp2(exponent - floats[type].mantissa_bits);
}

static double codes_apart(qc_type type, float got, float due) {
    if (same_float(got, due)) return 0;
    if (!isfinite(got) || !isfinite(due)) return INFINITY;
    int steps = 0;
    for (int code = 0; code < 1 << qc_types[type].bits; code++) {
        const float value = qc_decode(type, (uint8_t)code);
        steps += value > fminf(got, due) && value <= fmaxf(got, due) && !same_float(value, -0.0f);
    }
    return steps;
}

double ulps_apart(element got, element due, double magnitude) {
    const qc_encoding_info *info = &qc_encodings[due.encoding];
    if (qc_is_unconverted(info->type)) return INFINITY;
    if (!is_quantized(due.encoding))
        return floats_apart(info->type, (float)got.value, (float)due.value, magnitude);
    double scales = floats_apart(QC_FP32, got.scale, due.scale, 0);
    if (info->scale == QC_SCALE_MX && scales > 0 && isfinite(scales))
        scales = fabsf(logbf(got.scale) - logbf(due.scale));
    return fmax(scales, codes_apart(info->type, (float)got.value, (float)due.value));
}

element_text show_element(element e) {
    element_text shown;
    const size_t length =
        (size_t)snprintf(shown.text, sizeof shown.text, "%.9g (0x%0*" PRIx64 ")", e.value,
                         qc_encodings[e.encoding].element_bits / 4, e.bits);
    if (is_quantized(e.encoding))
        snprintf(shown.text + length, sizeof shown.text - length, " * %.9g", e.scale);
    return shown;
}
