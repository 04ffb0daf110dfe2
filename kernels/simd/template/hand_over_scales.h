/* Prepares the scales for the merged loop in hand_over_tmpl.c, which quantizes fp16 or bf16 and
 * sums it in one pass. The scales are prepared for a batch of groups at a time. */
#ifndef QC_SIMD_TEMPLATE_HAND_OVER_SCALES_H
#define QC_SIMD_TEMPLATE_HAND_OVER_SCALES_H

#include "simd/hand_over.h"
#include "simd/template/quantize.h"
#include "simd/template/scales.h"

enum { MOST_IN_BATCH = 2048 }; /* the most elements in a batch */

/* The types that a merged loop is compiled for. `sum.out_type` is the type of both the loop's input
 * and its output. */
typedef struct step_kind {
    sum_kind sum;
    qc_scale scale_mode;
} step_kind;

/* The scales of one batch. A step has an array of these: entry 0 is for this rank's input, and
 * entry 1 + i is for slot i. For a slot, `widened` has the fp32 scales of the peer's data that is
 * in it now. The other fields are for the data that this rank will write over it. */
typedef struct batch_scales {
    _Alignas(VECTOR_BYTES) float factors[BATCH_GROUPS];
    /* For bf16 input with mx (power-of-two) scales, each group is encoded by subtracting its offset
     * from the values' bits, instead of by multiplying by its factor. */
    int32_t offsets[BATCH_GROUPS];
    float widened[BATCH_GROUPS];
    vint stored[BLOCK_VECTORS];
} batch_scales;

/* Returns the index, in the step's array of batch_scales, of the sum's input number `term`. */
TEMPLATE size_t scales_of_term(const qc_hand_over_step *step, int term) {
    return term == step->parts_before_input ? 0 : (size_t)term + (term < step->parts_before_input);
}

DEFINE_MEASURE(measure_fp16, QC_FP16)
DEFINE_MEASURE(measure_bf16, QC_BF16)

/* The merged loop can quantize a group only if the group's largest magnitude is zero, or from 2^-70
 * to 2^90. These limits suit every type of code. */
enum { LEAST_ORDINARY_AMAX = (127 - 70) << 23, LARGEST_ORDINARY_AMAX = (127 + 90) << 23 };

TEMPLATE size_t groups_within(const qc_hand_over_step *step, size_t count, size_t first,
                              size_t end) {
    return (qc_min(count, end) - qc_min(count, first)) >> __builtin_ctz(step->sent.group);
}

TEMPLATE uint8_t *scales_in_slot(const qc_hand_over_step *step, int slot, size_t first,
                                 qc_scale scale_mode) {
    return step->slots[slot].part + step->scales_offset +
           (first >> __builtin_ctz(step->sent.group)) * (scale_mode == QC_SCALE_MX ? 1 : 4);
}

TEMPLATE void choose_batch(batch_scales *scales, const qc_hand_over_step *step, qc_source input,
                           size_t first, size_t groups, step_kind kind, vint *faults) {
    const qc_type type = kind.sum.type;
    measure_fn *measure = kind.sum.out_type == QC_FP16 ? measure_fp16 : measure_bf16;
    group_batch batch;
    batch.groups = groups;
    measure(&batch, (const uint8_t *)input.data + 2 * first, step->sent.group / BLOCK);
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        scales->stored[i] = splat_int(0);
        if (i * LANES >= groups) continue;
        const vint amax = batch.amax[i];
        scales->stored[i] = scales_for(amax, scales->factors + i * LANES, type, kind.scale_mode,
                                       step->sent.mx_rule);
        const vint offsets = offsets_for(scales->stored[i] & 0xFF, type);
        if (encodes_words(kind.scale_mode, kind.sum.out_type))
            memcpy(scales->offsets + i * LANES, &offsets, sizeof offsets);
        *faults |= (LARGEST_ORDINARY_AMAX - amax) | ((amax - LEAST_ORDINARY_AMAX) & -amax);
    }
}

/* Widens a slot's scales to fp32, and makes a lane of `faults` negative if one is too large or
 * small for the merged loop. Returns false if a group with the least mx scale, 2^-127, has nonzero
 * codes. Loading whole vectors is safe, because a slot has a spare cache line after its scales. */
TEMPLATE bool load_batch(batch_scales *scales, const qc_hand_over_step *step, int slot,
                         size_t first, size_t groups, step_kind kind, vint *faults) {
    const qc_type type = kind.sum.type;
    const qc_scale scale_mode = kind.scale_mode;
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const uint8_t *in = scales_in_slot(step, slot, first, scale_mode);
    vint least = {0};
    for (size_t i = 0; i < groups; i += LANES) {
        const vint is_used = first_lanes(groups - i);
        const vint stored =
            is_used & (is_mx ? load_widened_bytes(in + i) : load_vector(in + 4 * i));
        const vfloat widened = widen_scales(stored, scale_mode, scale_exponent(kind.sum), faults);
        memcpy(scales->widened + i, &widened, sizeof widened);
        least |= is_used & (stored - 1);
    }
    if (!is_mx || !any_negative(least)) return true;
    const size_t group_bytes = step->sent.group / BLOCK * block_bytes(type);
    const uint8_t *codes = step->slots[slot].part + first / BLOCK * block_bytes(type);
    return least_scales_hold_zeros((qc_source){codes, in}, groups, group_bytes,
                                   groups * group_bytes, type);
}

/* Prepares the scales of elements `first` to `end`, and writes the outgoing ones to the slots. If
 * any scale is too large or small for the merged loop, returns false and leaves the slots alone. */
TEMPLATE bool prepare_scales(batch_scales *scales, const qc_hand_over_step *step, size_t first,
                             size_t end, step_kind kind) {
    const qc_scale scale_mode = kind.scale_mode;
    vint faults = {0};
    const size_t summed = groups_within(step, step->count, first, end);
    if (summed) choose_batch(scales, step, step->input, first, summed, kind, &faults);
    for (int i = 0; i < step->slot_count; i++) {
        const qc_step_slots *slots = &step->slots[i];
        const size_t offered = groups_within(step, slots->offered_count, first, end);
        if (offered)
            choose_batch(&scales[1 + i], step, slots->offered, first, offered, kind, &faults);
        if (!load_batch(&scales[1 + i], step, i, first, summed, kind, &faults)) return false;
    }
    for (size_t i = 0; i < summed; i += LANES) {
        const vfloat widened = widen_scales(scales->stored[i / LANES], scale_mode, 0, &faults);
        memcpy(scales->widened + i, &widened, sizeof widened);
    }
    if (any_negative(faults)) return false;
    for (int term = 1; adds_pairs(kind.sum) && term <= step->slot_count; term += 2)
        pair_scales(scales[scales_of_term(step, term - 1)].widened,
                    scales[scales_of_term(step, term)].widened, summed);

    for (int i = 0; i < step->slot_count; i++) {
        const size_t groups = groups_within(step, step->slots[i].offered_count, first, end);
        uint8_t *out = scales_in_slot(step, i, first, scale_mode);
        if (groups) store_scales(out, scales[1 + i].stored, groups, scale_mode);
    }
    return true;
}

#endif
