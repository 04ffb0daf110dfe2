/* The plain baseline: ordinary loops, written without branches so that they vectorise. */
#include "cases/baselines/variants.h"
#include "format/codec.h"
#include "format/rotation.h"

/* The 8-bit float format HiFloat8 (QC_HIF8) has at most three mantissa bits, and rounds ties away
 * from zero. So a float's code depends only on its sign, its exponent and its top four mantissa
 * bits. Those bits are the index into hif8_codes. */
enum { HIF8_KEY_SHIFT = 23 - 4 };

static float code_values[QC_TYPE_COUNT][256];
static uint8_t hif8_codes[1 << (32 - HIF8_KEY_SHIFT)];

SPECIALISED uint32_t select_bits(bool condition, uint32_t yes, uint32_t no) {
    return no ^ ((yes ^ no) & -(uint32_t)condition);
}

/* Rounds a non-negative fp32, given as its bits, to a narrower format in IEEE 754's layout. */
SPECIALISED uint32_t narrow(uint32_t magnitude, int mantissa_bits, int bias) {
    const uint32_t least_normal = (uint32_t)(128 - bias) << 23;
    const uint32_t anchor = least_normal + ((uint32_t)(23 - mantissa_bits) << 23);
    const uint32_t subnormal =
        qc_float_bits(qc_bits_float(magnitude) + qc_bits_float(anchor)) - anchor;
    const uint32_t normal =
        qc_shift_to_even(magnitude - least_normal + (1 << 23), 23 - mantissa_bits);
    return select_bits(magnitude < least_normal, subnormal, normal);
}

SPECIALISED float load(const void *array, qc_type type, size_t i) {
    if (type == QC_FP32) return ((const float *)array)[i];
    const uint32_t bits = ((const uint16_t *)array)[i];
    if (type == QC_BF16) return qc_bits_float(bits << 16);

    const uint32_t magnitude = bits & 0x7FFF;
    const uint32_t bias = select_bits(magnitude < 0x7C00, 112 << 23, 224 << 23);
    const uint32_t subnormal = qc_float_bits((float)(int)magnitude * 0x1p-24f);
    return qc_bits_float(select_bits(magnitude < 0x400, subnormal, (magnitude << 13) + bias) |
                         (bits & 0x8000) << 16);
}

SPECIALISED void cast(void *restrict out, const float *restrict in, size_t elements, unsigned hints,
                      qc_type type) {
    (void)hints;
    for (size_t i = 0; i < elements; i++) {
        const uint32_t bits = qc_float_bits(in[i]), magnitude = bits & 0x7FFFFFFF;
        if (type == QC_FP32) {
            ((float *)out)[i] = in[i];
        } else if (type == QC_BF16) {
            ((uint16_t *)out)[i] = qc_bf16_bits(in[i]);
        } else {
            const uint32_t huge = select_bits(magnitude > 0x7F800000, 0x7E00, 0x7C00);
            const uint32_t half =
                select_bits(magnitude < 0x47800000, narrow(magnitude, 10, 15), huge);
            ((uint16_t *)out)[i] = (uint16_t)(half | (bits >> 16 & 0x8000));
        }
    }
}

static void copy(void *out, const void *in, size_t bytes, unsigned hints) {
    (void)hints;
    if (bytes) memcpy(out, in, bytes);
}

SPECIALISED bool is_int8(qc_type type) {
    return type == QC_INT8 || type == QC_INT8R;
}

SPECIALISED void add(float *restrict sums, const void *restrict data, size_t first, size_t length,
                     float scale, qc_type type) {
    const float *values = code_values[type];
    const uint8_t *codes = (const uint8_t *)data + (qc_is_nibble(type) ? first / 2 : first);
    if (qc_is_nibble(type)) {
        for (size_t i = 0; i < (length + 1) / 2; i++) {
            sums[2 * i] += values[codes[i] & 15] * scale;
            sums[2 * i + 1] += values[codes[i] >> 4] * scale;
        }
        return;
    }
    for (size_t i = 0; i < length; i++)
        sums[i] += qc_is_float(type) ? load(data, type, first + i)
                   : is_int8(type)   ? (float)(int8_t)codes[i] * scale
                                     : values[codes[i]] * scale;
}

static void sum_rotated_group(float *sums, const qc_source *inputs, int input_count, size_t first,
                              size_t length, uint32_t group, qc_type out_type) {
    float scales[QC_MAX_RANKS];
    for (int input = 0; input < input_count; input++)
        scales[input] = ((const float *)inputs[input].scales)[first >> __builtin_ctz(group)];
    const float shrinkage = qc_shrinkage(scales, input_count);
    for (int input = 0; input < input_count; input++)
        add(sums, inputs[input].data, first, length, scales[input] * shrinkage, QC_INT8R);
    qc_turn_back(sums, length, scales, input_count, out_type);
}

/* Sums QC_MAX_GROUP elements at a time, so that the sums stay in the first-level cache. */
SPECIALISED void reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                        uint32_t group, unsigned hints, qc_type type, qc_scale scale_mode,
                        qc_type out_type) {
    if (qc_is_float(type)) group = QC_MAX_GROUP;
    for (size_t block = 0; block < elements; block += QC_MAX_GROUP) {
        const size_t length = elements - block < QC_MAX_GROUP ? elements - block : QC_MAX_GROUP;
        _Alignas(64) float sums[QC_MAX_GROUP];
        memset(sums, 0, (length + length % 2) * sizeof *sums);
        const bool is_rotated = qc_types[type].is_rotated;
        for (size_t first = 0; is_rotated && first < length; first += group)
            sum_rotated_group(sums + first, inputs, input_count, block + first,
                              length - first < group ? length - first : group, group, out_type);
        for (int input = 0; !is_rotated && input < input_count; input++) {
            for (size_t first = 0; first < length; first += group) {
                const size_t index = (block + first) >> __builtin_ctz(group);
                const float scale =
                    qc_is_float(type) ? 1 : qc_load_scale(inputs[input].scales, scale_mode, index);
                add(sums + first, inputs[input].data, block + first,
                    length - first < group ? length - first : group, scale, type);
            }
        }
        cast((char *)out + block * qc_float_bytes(out_type), sums, length, hints, out_type);
    }
}

/* Returns the code for value * factor. Types that are not handled here fall back on
 * qc_encode_scaled(), the library's scalar encoder. */
SPECIALISED uint8_t encode(float value, float factor, qc_type type) {
    if (is_int8(type)) {
        /* Adding 1.5 * 2^23 to a float, or 1.5 * 2^52 to a double, leaves the rounded integer in
         * the low bits of the sum. */
#if defined(__FMA__) || defined(__aarch64__)
        return (uint8_t)qc_float_bits(__builtin_fmaf(value, factor, 0x1.8p23f));
#else
        const double sum = (double)value * factor + 0x1.8p52;
        uint64_t sum_bits;
        memcpy(&sum_bits, &sum, sizeof sum_bits);
        return (uint8_t)sum_bits;
#endif
    }
    const uint32_t bits = qc_float_bits(value * factor), unclipped = bits & 0x7FFFFFFF;
    if (type == QC_HIF8) return hif8_codes[bits >> HIF8_KEY_SHIFT];
    if (!qc_is_minifloat(type)) return qc_encode_scaled(type, value, factor);
    const qc_type_info *info = &qc_types[type];
    const uint32_t largest = qc_float_bits(info->largest);
    const uint32_t magnitude = unclipped < largest ? unclipped : largest;
    return (uint8_t)(narrow(magnitude, info->mantissa_bits, 1 - info->least_exponent) |
                     bits >> 31 << (info->bits - 1));
}

/* Stores a group's scale, and returns what to multiply its values by. */
SPECIALISED float choose_scale(void *scales, size_t index, float amax, qc_type type,
                               qc_scale scale_mode, qc_mx_rule rule) {
    const bool finite = __builtin_isfinite(amax);
    if (scale_mode == QC_SCALE_PT) {
        const float bound = amax < QC_PT_LEAST_AMAX ? QC_PT_LEAST_AMAX : amax;
        const float scale = amax == 0 ? 0 : bound / qc_pt_target(type);
        ((float *)scales)[index] = finite ? scale : __builtin_nanf("");
        return qc_pt_target(type) / bound;
    }
    const int round_up = rule == QC_MX_CEIL ? (1 << 23) - 1 : 0;
    const int largest = (int)qc_float_bits(qc_largest_code_value(type));
    const int excess = (int)qc_float_bits(amax) - (round_up ? largest : largest >> 23 << 23);
    const int exponent = (excess + round_up) >> 23, clamped = exponent < -127 ? -127 : exponent;
    ((uint8_t *)scales)[index] = finite ? (uint8_t)(127 + clamped) : QC_E8M0_NAN;
    return qc_e8m0_value((uint8_t)(127 - clamped));
}

SPECIALISED void quantize(uint8_t *restrict codes, void *restrict scales, const void *restrict in,
                          size_t elements, uint32_t group, qc_mx_rule rule, unsigned hints,
                          qc_type type, qc_scale scale_mode, qc_type in_type) {
    (void)hints;
    for (size_t first = 0, index = 0; first < elements; first += group, index++) {
        const size_t length = elements - first < group ? elements - first : group;
        const bool is_rotated = qc_types[type].is_rotated;
        float rotated[QC_MAX_GROUP];
        for (size_t i = 0; is_rotated && i < length; i++)
            rotated[i] = load(in, in_type, first + i);
        if (is_rotated) qc_rotate(rotated, length);

        /* Find the largest magnitude by comparing the floats' bits as integers, so that infinity
         * and NaN count as larger than any finite value. */
        uint32_t amax_bits = 0;
        for (size_t i = 0; i < length; i++) {
            const float value = is_rotated ? rotated[i] : load(in, in_type, first + i);
            const uint32_t magnitude = qc_float_bits(value) & 0x7FFFFFFF;
            amax_bits = magnitude > amax_bits ? magnitude : amax_bits;
        }
        const float amax = qc_bits_float(amax_bits);
        const float factor = choose_scale(scales, index, amax, type, scale_mode, rule);

        uint8_t nibbles[QC_MAX_GROUP + 1];
        uint8_t *out = qc_is_nibble(type) ? nibbles : codes + first;
        for (size_t i = 0; i < length; i++)
            out[i] = encode(is_rotated ? rotated[i] : load(in, in_type, first + i), factor, type);
        if (!__builtin_isfinite(amax)) memset(out, 0, length);
        nibbles[length] = 0;
        for (size_t i = 0; qc_is_nibble(type) && i < (length + 1) / 2; i++)
            codes[first / 2 + i] = (uint8_t)(nibbles[2 * i] | nibbles[2 * i + 1] << 4);
    }
}

#include "simd/entries.h"

void FOR_VARIANT(fill_plain)(qc_kernels *table) {
    for (qc_type type = QC_FIRST_CODE_TYPE; qc_is_code(type); type++)
        for (int code = 0; code < 256; code++)
            code_values[type][code] = qc_decode(type, (uint8_t)code);
    for (uint32_t key = 0; key < sizeof hif8_codes; key++) {
        const float value = qc_bits_float(key << HIF8_KEY_SHIFT);
        hif8_codes[key] = __builtin_isfinite(value) ? qc_encode(QC_HIF8, value) : 0;
    }
    fill_table(table);
}
