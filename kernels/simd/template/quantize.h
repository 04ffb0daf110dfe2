/* What all quantizers share: batches of groups, their scales, and the last short group. */
#ifndef QC_SIMD_TEMPLATE_QUANTIZE_H
#define QC_SIMD_TEMPLATE_QUANTIZE_H

#include "simd/float_mode.h"
#include "simd/template/amax.h"

/* The input in a batch, by default. Three are in L1 at once: prefetched, measured, and being
 * encoded. */
enum { BATCH_BYTES = 4096 };
_Static_assert((int)QC_MAX_GROUP <= BUFFER_BYTES, "the buffer holds a group's codes");

/* Chooses the scales of a measured batch and stores them. Returns their end. */
typedef uint8_t *choose_fn(group_batch *batch, uint8_t *out, qc_mx_rule rule);

typedef struct quantize_parts {
    qc_type type, in_type;
    measure_fn *measure;
    choose_fn *choose;
    encode_fn *encode, *encode_tiny;
} quantize_parts;

enum { LARGEST_FINITE = EXPONENT_BITS - 1, QUIET_NAN = 0x7FC00000 };

/* These two give the scales as they are stored, and finite factors even where amax is not. */
TEMPLATE vint choose_pt_scales(vint amax, vfloat *factors, qc_type type) {
    const vint least = (vint)splat(QC_PT_LEAST_AMAX);
    const vfloat bound = (vfloat)min_int(max_int(amax, least), splat_int(LARGEST_FINITE));
    *factors = qc_pt_target(type) / bound;
    const vint scales = (vint)(bound / qc_pt_target(type)) & (amax > 0);
    return select_lanes(amax > LARGEST_FINITE, splat_int(QUIET_NAN), scales);
}

/* amax over the largest code, by subtracting bits: floor takes only the exponents, and ceil the
 * mantissas too, rounding up. */
TEMPLATE vint choose_mx_scales(vint amax, vfloat *factors, qc_type type, qc_mx_rule rule) {
    const int32_t largest = (int32_t)qc_float_bits(qc_largest_code_value(type));
    const int32_t offset = rule == QC_MX_CEIL ? largest - 0x7FFFFF : largest & EXPONENT_BITS;
    const vint exponents = (min_int(amax, splat_int(LARGEST_FINITE)) - offset) >> 23;
    const vint codes = max_int(exponents + 127, splat_int(0));
    *factors = (vfloat)((254 - codes) << 23);
    return codes | (amax > LARGEST_FINITE);
}

/* These two return the end of what they wrote. */
TEMPLATE uint8_t *store_mx_scales(uint8_t *out, const vint *scales, size_t groups) {
    vbytes codes[BYTE_VECTORS];
    pack_bytes(codes, scales, 0, IN_ORDER);
    if (groups == BATCH_GROUPS)
        store_codes(out, codes, CACHED);
    else
        memcpy(out, codes, groups);
    return out + groups;
}

TEMPLATE uint8_t *store_pt_scales(uint8_t *out, const vint *scales, size_t groups) {
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++)
        if (i < groups / LANES) memcpy(out + i * VECTOR_BYTES, &scales[i], VECTOR_BYTES);
    const size_t whole_bytes = groups / LANES * VECTOR_BYTES;
    if (groups % LANES)
        memcpy(out + whole_bytes, &scales[groups / LANES], groups % LANES * sizeof(float));
    return out + groups * sizeof(float);
}

TEMPLATE uint8_t *choose_scales(group_batch *batch, uint8_t *out, qc_mx_rule rule, qc_type type,
                                qc_scale scale_mode) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const size_t groups = batch->groups;
    vint scales[BLOCK_VECTORS], faults = {0}, tiny = {0};
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        scales[i] = splat_int(0);
        if (i * LANES >= groups) continue;
        vfloat factors;
        scales[i] = is_mx ? choose_mx_scales(batch->amax[i], &factors, type, rule)
                          : choose_pt_scales(batch->amax[i], &factors, type);
        memcpy(batch->factors + i * LANES, &factors, sizeof factors);
        faults |= LARGEST_FINITE - batch->amax[i];
        tiny |= ((vint)splat(least_tiny_factor(type)) - 1 - (vint)factors) & -batch->amax[i];
    }
    batch->all_finite = !any_negative(faults);
    batch->any_tiny = has_tiny_groups(type, scale_mode, QC_FP32) && any_negative(tiny);

    return is_mx ? store_mx_scales(out, scales, groups) : store_pt_scales(out, scales, groups);
}

TEMPLATE encode_fn *encoder_of(const group_batch *batch, const quantize_parts *quantizer) {
    return batch->any_tiny ? quantizer->encode_tiny : quantizer->encode;
}

/* A group with a NaN or an infinity gets the codes of zeros. */
static void encode_each_group(uint8_t *out, const uint8_t *in, const group_batch *batch,
                              size_t group_blocks, store_mode mode,
                              const quantize_parts *quantizer) {
    static const float zeros[QC_MAX_GROUP];
    for (size_t i = 0; i < batch->groups; i++) {
        const bool finite = batch->amax[i / LANES][i % LANES] <= LARGEST_FINITE;
        encoder_of(batch, quantizer)(out, finite ? in : (const uint8_t *)zeros, group_blocks,
                                     batch->factors + i, batch, mode);
        in += group_blocks * block_bytes(quantizer->in_type);
        out += group_blocks * block_bytes(quantizer->type);
    }
}

TEMPLATE void encode_batch(uint8_t *out, const uint8_t *in, const group_batch *batch,
                           size_t group_blocks, store_mode mode, const quantize_parts *quantizer) {
    if (batch->all_finite)
        encoder_of(batch, quantizer)(out, in, batch->groups * group_blocks, batch->factors, batch,
                                     mode);
    else
        encode_each_group(out, in, batch, group_blocks, mode, quantizer);
}

/* Goes through padded copies, so that no byte past a buffer's end is touched. */
__attribute__((noinline)) static void quantize_short_group(uint8_t *codes, uint8_t *scale,
                                                           const uint8_t *in, size_t elements,
                                                           qc_mx_rule rule,
                                                           const quantize_parts *quantizer) {
    const size_t blocks = (elements + BLOCK - 1) / BLOCK;
    const size_t in_bytes = elements * qc_float_bytes(quantizer->in_type);
    _Alignas(VECTOR_BYTES) uint8_t padded[(QC_MAX_GROUP + BLOCK) * sizeof(float)];
    uint8_t padded_codes[QC_MAX_GROUP];
    copy_few(padded, in, in_bytes);
    clear_block(padded + in_bytes);

    group_batch batch;
    batch.groups = batch.group_share = 1;
    batch.prefetch_bytes = 0;
    quantizer->measure(&batch, padded, blocks);
    quantizer->choose(&batch, scale, rule);
    encode_batch(padded_codes, padded, &batch, blocks, CACHED, quantizer);
    copy_few(codes, padded_codes, (elements * block_bytes(quantizer->type) + BLOCK - 1) / BLOCK);
}

/* Scales are chosen one batch ahead of the encoding, which hides the latency of their division. */
static void quantize(void *codes, uint8_t *scales, const uint8_t *in, size_t elements,
                     uint32_t group, qc_mx_rule rule, unsigned hints,
                     const quantize_parts *quantizer) {
    /* No fp16 is subnormal as an fp32. QEMU would flush those that are as an fp16. */
    const bool flushes = quantizer->in_type != QC_FP16;
    const qc_float_mode caller = qc_enter_flushing_mode(flushes);
    block_writer writer;
    open_writer(&writer, codes, hints);
    const size_t group_blocks = group / BLOCK;
    const size_t group_bytes = group_blocks * block_bytes(quantizer->in_type);
    const size_t usual = BATCH_BYTES >> __builtin_ctzl(qc_float_bytes(quantizer->in_type));
    const size_t batch_elements =
        qc_min(qc_max(qc_hinted_block(hints, usual), group), BUFFER_BYTES);
    const size_t most_groups = qc_min(BATCH_GROUPS, batch_elements >> __builtin_ctz(group));

    group_batch batches[2], *ready = NULL;
    for (size_t left = elements >> __builtin_ctz(group); left || ready;) {
        group_batch *next = left ? &batches[ready == batches] : NULL;
        const size_t ready_bytes = ready ? ready->groups * group_bytes : 0;
        if (next) {
            next->groups = qc_min(left, most_groups);
            next->group_share = QC_MAX_GROUP >> __builtin_ctzl(group_blocks);
            /* The first pass only loads, so the second fetches for it even from L2. */
            size_t lead_bytes = left > 2 * most_groups ? 2 * most_groups * group_bytes : 0;
            if (hints & QC_HINT_PREFETCH) /* batches of small groups are too short for memory */
                lead_bytes = 2 * qc_max(most_groups * group_bytes, BATCH_BYTES);
            next->prefetch_bytes = qc_hinted_prefetch(hints, lead_bytes);
            quantizer->measure(next, in + ready_bytes, group_blocks);
            scales = quantizer->choose(next, scales, rule);
            left -= next->groups;
        }
        if (ready) {
            encode_batch(next_output(&writer), in, ready, group_blocks, writer.mode, quantizer);
            advance_writer(&writer, ready->groups * group_blocks * block_bytes(quantizer->type));
            in += ready_bytes;
        }
        ready = next;
    }
    uint8_t *rest = close_writer(&writer);
    const size_t short_elements = elements & (group - 1);
    if (short_elements) quantize_short_group(rest, scales, in, short_elements, rule, quantizer);
    qc_leave_flushing_mode(caller, flushes);
}

#endif
