/* The oracle: the definition of each kernel, sharing no loop or codec with the vector code. */
#include "format/codec.h"
#include "format/rotation.h"
#include "platform/sizes.h"
#include "simd/float_mode.h"
#include "simd/tables.h"

static float code_values[QC_TYPE_COUNT][256];

static void copy(void *out, const void *in, size_t bytes, unsigned hints) {
    (void)hints;
    if (bytes) memcpy(out, in, bytes);
}

SPECIALISED void add_group(float *sums, qc_source input, size_t first, size_t length,
                           uint32_t group, qc_type type, qc_scale scale_mode) {
    if (qc_is_float(type)) {
        for (size_t i = 0; i < length; i++)
            sums[i] += qc_load_float(input.data, type, first + i);
        return;
    }
    const float scale = qc_load_scale(input.scales, scale_mode, first >> __builtin_ctz(group));
    for (size_t i = 0; i < length; i++)
        sums[i] += code_values[type][qc_load_code(input.data, type, first + i)] * scale;
}

static void sum_rotated_group(float *sums, const qc_source *inputs, int input_count, size_t first,
                              size_t length, uint32_t group, qc_type type, qc_type out_type) {
    float scales[QC_MAX_RANKS] = {0};
    for (int input = 0; input < input_count; input++)
        scales[input] = qc_load_scale(inputs[input].scales, QC_SCALE_PT, first / group);
    const float shrinkage = qc_shrinkage(scales, input_count);
    for (int input = 0; input < input_count; input++) {
        const uint8_t *codes = (const uint8_t *)inputs[input].data + first;
        const float scale = scales[input] * shrinkage;
        for (size_t i = 0; i < length; i++)
            sums[i] += code_values[type][codes[i]] * scale;
    }
    qc_turn_back(sums, length, scales, input_count, out_type);
}

SPECIALISED void reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                        uint32_t group, unsigned hints, qc_type type, qc_scale scale_mode,
                        qc_type out_type) {
    (void)hints;
    const qc_float_mode caller = qc_enter_float_mode();
    for (size_t first = 0; first < elements; first += group) {
        const size_t length = qc_min(group, elements - first);
        float sums[QC_MAX_GROUP];
        memset(sums, 0, length * sizeof *sums);
        if (qc_types[type].is_rotated)
            sum_rotated_group(sums, inputs, input_count, first, length, group, type, out_type);
        else
            for (int input = 0; input < input_count; input++)
                add_group(sums, inputs[input], first, length, group, type, scale_mode);
        for (size_t i = 0; i < length; i++)
            qc_store_float(out, out_type, first + i, sums[i]);
    }
    qc_leave_float_mode(caller);
}

/* Stores a group's scale, and returns the factor by which to multiply the group's values. */
static float choose_pt_scale(void *scales, size_t index, float amax, qc_type type) {
    const float bound = amax < QC_PT_LEAST_AMAX ? QC_PT_LEAST_AMAX : amax;
    qc_store_float(scales, QC_FP32, index, amax == 0 ? 0 : bound / qc_pt_target(type));
    return qc_pt_target(type) / bound;
}

static float choose_mx_scale(uint8_t *scales, size_t index, float amax, qc_type type,
                             qc_mx_rule rule) {
    const float largest = qc_largest_code_value(type);
    int code = (int)(qc_float_bits(amax) >> 23) - (int)(qc_float_bits(largest) >> 23) + 127;
    if (code < 0) code = 0;
    if (rule == QC_MX_CEIL && amax > (double)largest * qc_e8m0_value((uint8_t)code)) code++;
    scales[index] = (uint8_t)code;
    return 1 / qc_e8m0_value((uint8_t)code);
}

static void quantize_group(uint8_t *codes, void *scales, size_t index, const float *values,
                           size_t length, qc_type type, qc_scale scale_mode, qc_mx_rule rule) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    float amax = 0;
    bool finite = true;
    for (size_t i = 0; i < length; i++) {
        finite &= __builtin_isfinite(values[i]);
        if (__builtin_fabsf(values[i]) > amax) amax = __builtin_fabsf(values[i]);
    }
    memset(codes, 0, qc_type_bytes(type, length));
    if (!finite) {
        if (is_mx) ((uint8_t *)scales)[index] = QC_E8M0_NAN;
        if (!is_mx) qc_store_float(scales, QC_FP32, index, __builtin_nanf(""));
        return;
    }
    const float factor = is_mx ? choose_mx_scale(scales, index, amax, type, rule)
                               : choose_pt_scale(scales, index, amax, type);
    for (size_t i = 0; i < length; i++) {
        const uint8_t code = qc_encode_scaled(type, values[i], factor);
        if (qc_is_nibble(type))
            codes[i / 2] |= (uint8_t)(code << i % 2 * 4);
        else
            codes[i] = code;
    }
}

SPECIALISED void quantize(uint8_t *codes, void *scales, const void *in, size_t elements,
                          uint32_t group, qc_mx_rule rule, unsigned hints, qc_type type,
                          qc_scale scale_mode, qc_type in_type) {
    (void)hints;
    const qc_float_mode caller = qc_enter_float_mode();
    for (size_t first = 0, index = 0; first < elements; first += group, index++) {
        const size_t length = qc_min(group, elements - first);
        float values[QC_MAX_GROUP];
        for (size_t i = 0; i < length; i++)
            values[i] = qc_load_float(in, in_type, first + i);
        if (qc_types[type].is_rotated) qc_rotate(values, length);
        quantize_group(codes + qc_type_bytes(type, first), scales, index, values, length, type,
                       scale_mode, rule);
    }
    qc_leave_float_mode(caller);
}

SPECIALISED void cast(void *out, const float *in, size_t elements, unsigned hints, qc_type type) {
    (void)hints;
    for (size_t i = 0; i < elements; i++)
        qc_store_float(out, type, i, qc_load_float(in, QC_FP32, i));
}

#include "simd/entries.h"

enum { QUANTIZED_COUNT = QC_ENCODING_COUNT - QC_FIRST_QUANTIZED };
#define ONE_BYTE(...) 0,
_Static_assert(sizeof((char[]){EACH_REDUCE(ONE_BYTE)}) / 3 == QUANTIZED_COUNT + QC_BF16 &&
                   sizeof((char[]){EACH_QUANTIZE(ONE_BYTE)}) / 3 == QUANTIZED_COUNT,
               "every encoding needs its rows in simd/tables.h");

void qc_fill_scalar(qc_kernels *table) {
    for (qc_type type = QC_FIRST_CODE_TYPE; qc_is_code(type); type++)
        for (int code = 0; code < 256; code++)
            code_values[type][code] = qc_decode(type, (uint8_t)code);
    fill_table(table);
    qc_fill_scalar_fold(table);
}
