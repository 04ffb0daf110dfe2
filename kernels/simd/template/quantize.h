/* Chooses the scales of a batch of groups, and encodes the batch. The quantize kernels, including
 * int8r's, and the hand-over share this code. `amax` is a group's largest magnitude. */
#ifndef QC_SIMD_TEMPLATE_QUANTIZE_H
#define QC_SIMD_TEMPLATE_QUANTIZE_H

#include "simd/float_mode.h"
#include "simd/template/amax.h"

/* Chooses a batch's scales from its groups' maxima, stores them at `out`, and returns their end. */
typedef uint8_t *choose_fn(group_batch *batch, uint8_t *out, qc_mx_rule rule);

typedef struct quantize_parts {
    qc_type type, in_type;
    measure_fn *measure;
    choose_fn *choose;
    encode_fn *encode, *encode_tiny;
} quantize_parts;

enum { LARGEST_FINITE = EXPONENT_BITS - 1, QUIET_NAN = 0x7FC00000 };

TEMPLATE vint choose_pt_scales(vint amax, vfloat *factors, qc_type type) {
    const vint least = (vint)splat(QC_PT_LEAST_AMAX);
    const vfloat bound = (vfloat)min_int(max_int(amax, least), splat_int(LARGEST_FINITE));
    *factors = qc_pt_target(type) / bound;
    const vint scales = (vint)(bound / qc_pt_target(type)) & (amax > 0);
    return select_lanes(amax > LARGEST_FINITE, splat_int(QUIET_NAN), scales);
}

/* Chooses power-of-two scales. Subtracting the floats' bits gives the exponent of amax / (the
 * largest code's value). QC_MX_FLOOR subtracts only the exponent fields. QC_MX_CEIL includes the
 * mantissas and rounds up. */
TEMPLATE vint choose_mx_scales(vint amax, vfloat *factors, qc_type type, qc_mx_rule rule) {
    const int32_t largest = (int32_t)qc_float_bits(qc_largest_code_value(type));
    const int32_t offset = rule == QC_MX_CEIL ? largest - 0x7FFFFF : largest & EXPONENT_BITS;
    const vint exponents = (min_int(amax, splat_int(LARGEST_FINITE)) - offset) >> 23;
    const vint codes = max_int(exponents + 127, splat_int(0));
    *factors = (vfloat)((254 - codes) << 23);
    return codes | (amax > LARGEST_FINITE);
}

/* Returns the scales of LANES groups in their stored form. Writes to `factors` what each group's
 * values must be multiplied by before encoding. The factors are finite even where amax is not. */
TEMPLATE vint scales_for(vint amax, float *factors, qc_type type, qc_scale scale_mode,
                         qc_mx_rule rule) {
    vfloat chosen;
    const vint scales = scale_mode == QC_SCALE_MX ? choose_mx_scales(amax, &chosen, type, rule)
                                                  : choose_pt_scales(amax, &chosen, type);
    memcpy(factors, &chosen, sizeof chosen);
    return scales;
}

/* Stores the first `groups` scales of a batch, and returns the end of what it wrote. */
TEMPLATE uint8_t *store_scales(uint8_t *out, const vint *scales, size_t groups,
                               qc_scale scale_mode) {
    if (scale_mode == QC_SCALE_MX) {
        vbytes codes[BYTE_VECTORS];
        pack_bytes(codes, scales, 0, IN_ORDER);
        if (groups == BATCH_GROUPS)
            store_codes(out, codes, CACHED);
        else
            memcpy(out, codes, groups);
        return out + groups;
    }
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++)
        if (i < groups / LANES) memcpy(out + i * VECTOR_BYTES, &scales[i], VECTOR_BYTES);
    const size_t whole_bytes = groups / LANES * VECTOR_BYTES;
    if (groups % LANES)
        memcpy(out + whole_bytes, &scales[groups / LANES], groups % LANES * sizeof(float));
    return out + groups * sizeof(float);
}

TEMPLATE uint8_t *choose_scales(group_batch *batch, uint8_t *out, qc_mx_rule rule, qc_type type,
                                qc_scale scale_mode, qc_type in_type) {
    const size_t groups = batch->groups;
    vint scales[BLOCK_VECTORS], faults = {0}, tiny = {0};
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        scales[i] = splat_int(0);
        if (i * LANES >= groups) continue;
        scales[i] = scales_for(batch->amax[i], batch->factors + i * LANES, type, scale_mode, rule);
        const vint offsets = offsets_for(scales[i] & 0xFF, type);
        if (encodes_words(scale_mode, in_type))
            memcpy(batch->offsets + i * LANES, &offsets, sizeof offsets);
        const vint factors = load_vector(batch->factors + i * LANES);
        faults |= LARGEST_FINITE - batch->amax[i];
        tiny |= ((vint)splat(least_tiny_factor(type)) - 1 - factors) & -batch->amax[i];
    }
    batch->all_finite = !any_negative(faults);
    batch->any_tiny = has_tiny_groups(type, scale_mode, in_type) && any_negative(tiny);
    return store_scales(out, scales, groups, scale_mode);
}

TEMPLATE encode_fn *encoder_of(const group_batch *batch, const quantize_parts *quantizer) {
    return batch->any_tiny ? quantizer->encode_tiny : quantizer->encode;
}

/* Encodes a batch one group at a time. A group that holds a NaN or an infinity is encoded as all
 * zeros. */
static void encode_each_group(uint8_t *out, const uint8_t *in, const group_batch *batch,
                              size_t group_blocks, store_mode mode,
                              const quantize_parts *quantizer) {
    static const float zeros[QC_MAX_GROUP];
    for (size_t i = 0; i < batch->groups; i++) {
        const bool finite = batch->amax[i / LANES][i % LANES] <= LARGEST_FINITE;
        encoder_of(batch, quantizer)(out, finite ? in : (const uint8_t *)zeros, group_blocks, i,
                                     batch, mode);
        in += group_blocks * block_bytes(quantizer->in_type);
        out += group_blocks * block_bytes(quantizer->type);
    }
}

TEMPLATE void encode_batch(uint8_t *out, const uint8_t *in, const group_batch *batch,
                           size_t group_blocks, store_mode mode, const quantize_parts *quantizer) {
    if (batch->all_finite)
        encoder_of(batch, quantizer)(out, in, batch->groups * group_blocks, 0, batch, mode);
    else
        encode_each_group(out, in, batch, group_blocks, mode, quantizer);
}

#define DEFINE_CHOOSE(name, ...)                                                                   \
    static uint8_t *name(group_batch *batch, uint8_t *out, qc_mx_rule rule) {                      \
        return choose_scales(batch, out, rule, __VA_ARGS__);                                       \
    }

#define DEFINE_ENCODE(name, ...)                                                                   \
    static void name(uint8_t *out, const uint8_t *in, size_t blocks, size_t first,                 \
                     const group_batch *batch, store_mode mode) {                                  \
        encode_blocks(out, in, blocks, first, batch, mode, __VA_ARGS__);                           \
    }

#endif
