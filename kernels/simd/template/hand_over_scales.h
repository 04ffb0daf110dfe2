/* The scales of a hand-over that quantizes bf16, a batch of groups at a time. */
#ifndef QC_SIMD_TEMPLATE_EXCHANGE_SCALES_H
#define QC_SIMD_TEMPLATE_EXCHANGE_SCALES_H

#include "simd/exchange.h"
#include "simd/template/quantize.h"
#include "simd/template/scales.h"

enum { EXCHANGE_BATCH = 2048 }; /* elements, at most */

/* For this rank, all three are of its own chunk. For a peer, `widened` is of the part that it sent,
 * and the others of what it is offered. */
typedef struct batch_scales {
    _Alignas(VECTOR_BYTES) float factors[BATCH_GROUPS];
    float widened[BATCH_GROUPS];
    vint stored[BLOCK_VECTORS];
} batch_scales;

static measure_fn measure_QC_BF16;

/* Whatever the type, an amax from 2^-70 to 2^90 gives an ordinary scale. */
enum { LEAST_ORDINARY_AMAX = (127 - 70) << 23, LARGEST_ORDINARY_AMAX = (127 + 90) << 23 };

TEMPLATE size_t groups_within(const qc_exchange *x, size_t count, size_t first, size_t end) {
    return (qc_min(count, end) - qc_min(count, first)) >> __builtin_ctz(x->sent.group);
}

TEMPLATE uint8_t *scales_in_slot(const qc_exchange *x, int peer, size_t first,
                                 qc_scale scale_mode) {
    return x->peers[peer].part + x->scales_offset +
           (first >> __builtin_ctz(x->sent.group)) * (scale_mode == QC_SCALE_MX ? 1 : 4);
}

TEMPLATE void choose_batch(batch_scales *scales, const qc_exchange *x, qc_source input,
                           size_t first, size_t groups, qc_type type, qc_scale scale_mode,
                           vint *faults) {
    group_batch batch;
    batch.groups = groups;
    measure_QC_BF16(&batch, (const uint8_t *)input.data + 2 * first, x->sent.group / BLOCK);
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        scales->stored[i] = splat_int(0);
        if (i * LANES >= groups) continue;
        const vint amax = batch.amax[i];
        vfloat factors;
        scales->stored[i] = scale_mode == QC_SCALE_MX
                                ? choose_mx_scales(amax, &factors, type, x->sent.mx_rule)
                                : choose_pt_scales(amax, &factors, type);
        memcpy(scales->factors + i * LANES, &factors, sizeof factors);
        *faults |= (LARGEST_ORDINARY_AMAX - amax) | ((amax - LEAST_ORDINARY_AMAX) & -amax);
    }
}

/* A slot has a spare line after its scales, so they are loaded in whole vectors. */
TEMPLATE bool load_batch(batch_scales *scales, const qc_exchange *x, int peer, size_t first,
                         size_t groups, qc_type type, qc_scale scale_mode, vint *faults) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const uint8_t *in = scales_in_slot(x, peer, first, scale_mode);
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
    const size_t group_bytes = x->sent.group / BLOCK * block_bytes(type);
    const uint8_t *codes = x->peers[peer].part + first / BLOCK * block_bytes(type);
    return least_scales_hold_zeros((qc_source){codes, in}, groups, group_bytes,
                                   groups * group_bytes, type);
}

/* Chooses and loads the scales of a batch, and puts those of the offers into the slots. False, with
 * the slots as they were, unless all are ordinary. */
TEMPLATE bool exchange_scales(batch_scales *scales, const qc_exchange *x, size_t first, size_t end,
                              qc_type type, qc_scale scale_mode) {
    vint faults = {0};
    const size_t summed = groups_within(x, x->count, first, end);
    if (summed) choose_batch(scales, x, x->input, first, summed, type, scale_mode, &faults);
    for (int i = 0; i < x->peer_count; i++) {
        const qc_exchange_peer *peer = &x->peers[i];
        const size_t offered = groups_within(x, peer->offered_count, first, end);
        if (offered)
            choose_batch(&scales[1 + i], x, peer->offered, first, offered, type, scale_mode,
                         &faults);
        if (!load_batch(&scales[1 + i], x, i, first, summed, type, scale_mode, &faults))
            return false;
    }
    for (size_t i = 0; i < summed; i += LANES) {
        const vfloat widened = widen_scales(scales->stored[i / LANES], scale_mode, 0, &faults);
        memcpy(scales->widened + i, &widened, sizeof widened);
    }
    if (any_negative(faults)) return false;

    for (int i = 0; i < x->peer_count; i++) {
        const size_t groups = groups_within(x, x->peers[i].offered_count, first, end);
        uint8_t *out = scales_in_slot(x, i, first, scale_mode);
        if (groups && scale_mode == QC_SCALE_MX) store_mx_scales(out, scales[1 + i].stored, groups);
        if (groups && scale_mode == QC_SCALE_PT) store_pt_scales(out, scales[1 + i].stored, groups);
    }
    return true;
}

#endif
