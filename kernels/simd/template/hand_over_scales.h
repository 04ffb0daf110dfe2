/* The scales of a hand-over that quantizes bf16, a batch of groups at a time. */
#ifndef QC_SIMD_TEMPLATE_HAND_OVER_SCALES_H
#define QC_SIMD_TEMPLATE_HAND_OVER_SCALES_H

#include "simd/hand_over.h"
#include "simd/template/quantize.h"
#include "simd/template/scales.h"

enum { MOST_IN_BATCH = 2048 }; /* the elements in a batch */

/* The scales of one batch. For the step's input, all three fields describe that input. For a slot,
 * `widened` describes the part that it holds, and the other two what is offered in its place. */
typedef struct batch_scales {
    _Alignas(VECTOR_BYTES) float factors[BATCH_GROUPS];
    float widened[BATCH_GROUPS];
    vint stored[BLOCK_VECTORS];
} batch_scales;

DEFINE_MEASURE(measure_input, QC_BF16)

/* For any type, a group's largest magnitude from 2^-70 to 2^90 suits the fast loop. */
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
                           size_t first, size_t groups, qc_type type, qc_scale scale_mode,
                           vint *faults) {
    group_batch batch;
    batch.groups = groups;
    measure_input(&batch, (const uint8_t *)input.data + 2 * first, step->sent.group / BLOCK);
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        scales->stored[i] = splat_int(0);
        if (i * LANES >= groups) continue;
        const vint amax = batch.amax[i];
        scales->stored[i] =
            scales_for(amax, scales->factors + i * LANES, type, scale_mode, step->sent.mx_rule);
        *faults |= (LARGEST_ORDINARY_AMAX - amax) | ((amax - LEAST_ORDINARY_AMAX) & -amax);
    }
}

/* Widens the scales in a slot to fp32, and notes in `faults` any that are too large or small for
 * the fast loop. Returns false if a group with the least mx scale has codes other than zeros. A
 * slot has a spare line after its scales, so they are loaded in whole vectors. */
TEMPLATE bool load_batch(batch_scales *scales, const qc_hand_over_step *step, int slot,
                         size_t first, size_t groups, qc_type type, qc_scale scale_mode,
                         vint *faults) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const uint8_t *in = scales_in_slot(step, slot, first, scale_mode);
    vint least = {0};
    for (size_t i = 0; i < groups; i += LANES) {
        const vint is_used = first_lanes(groups - i);
        const vint stored =
            is_used & (is_mx ? load_widened_bytes(in + i) : load_vector(in + 4 * i));
        const vfloat widened = widen_scales(stored, scale_mode, decoded_exponent(type), faults);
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
 * any is too large or small for the fast loop, it returns false and leaves the slots alone. */
TEMPLATE bool prepare_scales(batch_scales *scales, const qc_hand_over_step *step, size_t first,
                             size_t end, qc_type type, qc_scale scale_mode) {
    vint faults = {0};
    const size_t summed = groups_within(step, step->count, first, end);
    if (summed) choose_batch(scales, step, step->input, first, summed, type, scale_mode, &faults);
    for (int i = 0; i < step->slot_count; i++) {
        const qc_step_slots *slots = &step->slots[i];
        const size_t offered = groups_within(step, slots->offered_count, first, end);
        if (offered)
            choose_batch(&scales[1 + i], step, slots->offered, first, offered, type, scale_mode,
                         &faults);
        if (!load_batch(&scales[1 + i], step, i, first, summed, type, scale_mode, &faults))
            return false;
    }
    for (size_t i = 0; i < summed; i += LANES) {
        const vfloat widened = widen_scales(scales->stored[i / LANES], scale_mode, 0, &faults);
        memcpy(scales->widened + i, &widened, sizeof widened);
    }
    if (any_negative(faults)) return false;

    for (int i = 0; i < step->slot_count; i++) {
        const size_t groups = groups_within(step, step->slots[i].offered_count, first, end);
        uint8_t *out = scales_in_slot(step, i, first, scale_mode);
        if (groups) store_scales(out, scales[1 + i].stored, groups, scale_mode);
    }
    return true;
}

#endif
