/* The merged loop of int8r, for two ranks and the default group. Most of its time goes to the
 * transforms, so those of the next batch are spread over the passes of this one. */
#ifndef QC_SIMD_TEMPLATE_EXCHANGE_ROTATED_H
#define QC_SIMD_TEMPLATE_EXCHANGE_ROTATED_H

#include "simd/template/exchange.h"
#include "simd/template/rotate.h"

_Static_assert((int)TILE == SPAN, "a tile is a group");

/* A batch holds tiles of this rank's chunk from OWN on, and of what it offers from OFFERED on. */
enum { ROTATED_TILES = 8, OWN = 0, OFFERED = ROTATED_TILES, ROTATED_GROUPS = 2 * ROTATED_TILES };

typedef struct rotated_batch {
    vfloat coefficients[ROTATED_GROUPS][SPAN_VECTORS];
    vint maxima[ROTATED_GROUPS];
    float factors[ROTATED_GROUPS], scales[ROTATED_GROUPS];
} rotated_batch;

TEMPLATE void rotate_tile(rotated_batch *batch, size_t index, const void *floats, size_t at) {
    const uint8_t *in = (const uint8_t *)floats + bytes_of(at, QC_BF16);
    vfloat coefficients[SPAN_VECTORS];
    prefetch(in, bytes_of(INPUT_AHEAD, QC_BF16), bytes_of(TILE, QC_BF16));
    rotate_span(coefficients, in, SPAN_BLOCKS, 0, 1.0f / SPAN, QC_BF16);
    batch->maxima[index] = span_maxima(coefficients, SPAN_BLOCKS);
    fully_unrolled_for (size_t i = 0; i < SPAN_VECTORS; i++)
        batch->coefficients[index][i] = coefficients[i];
}

__attribute__((noinline)) static void
rotate_first_tiles(rotated_batch *batch, size_t index, const void *floats, size_t at, size_t end) {
    for (size_t tile = 0; tile < ROTATED_TILES; tile++, at += TILE) {
        batch->maxima[index + tile] = splat_int(0);
        if (at < end) rotate_tile(batch, index + tile, floats, at);
    }
}

/* False unless these scales, and `count` that the peer sent, are all ordinary. Beyond the tiles of
 * a short batch, the maxima are zero or have passed before. A slot has a spare line. */
TEMPLATE bool choose_rotated_scales(rotated_batch *batch, const uint8_t *sent, size_t count) {
    vint faults = {0};
    unrolled_for (size_t i = 0; i < ROTATED_GROUPS; i += LANES) {
        const vint amax = amax_of_each(batch->maxima + i, QC_FP32);
        vfloat factors;
        const vint scales = choose_pt_scales(amax, &factors, QC_INT8R);
        memcpy(batch->factors + i, &factors, sizeof factors);
        memcpy(batch->scales + i, &scales, sizeof scales);
        faults |= (LARGEST_ORDINARY_AMAX - amax) | ((amax - LEAST_ORDINARY_AMAX) & -amax);
    }
    for (size_t i = 0; i < count; i += LANES)
        widen_scales(load_vector(sent + 4 * i) & first_lanes(count - i), QC_SCALE_PT, 0, &faults);
    return !any_negative(faults);
}

TEMPLATE void make_rotated_tile(const qc_exchange *x, size_t at, const rotated_batch *batch,
                                float peer_scale, exchange_state state) {
    const uint8_t *part = fetch_part(x, 0, at, 0, state, QC_INT8R);
    const size_t own = OWN + state.tile;
    const vfloat factor = splat(batch->factors[own]);
    vfloat sums[SPAN_VECTORS];
    fully_unrolled_for (size_t i = 0; i < SPAN_VECTORS; i++)
        sums[i] =
            coded_value(batch->coefficients[own][i], factor, false, QC_INT8) * batch->scales[own] +
            load_int8(part + i * LANES) * peer_scale;
    turn_span_back(sums, SPAN_BLOCKS, 0);

    /* 256 products of ordinary scales still add up to a MODERATE float. */
    vint result[SPAN_VECTORS / 2];
    order_span(sums, SPAN_BLOCKS, QC_BF16);
    unrolled_for (size_t i = 0; i < SPAN_VECTORS; i += 2)
        result[i / 2] = pack_bf16(sums[i], sums[i + 1], decoded_order(QC_BF16, QC_BF16), MODERATE);
    const size_t offset = bytes_of(at, QC_BF16);
    output_tile(x->output + offset, (uint8_t *)result, state, QC_BF16);
    if (x->relays) copy_tile(x->peers->results + offset, (uint8_t *)result, CACHED, state, QC_BF16);
}

TEMPLATE void offer_rotated_tile(uint8_t *out, uint8_t *scale, const rotated_batch *batch,
                                 size_t index) {
    const vfloat factor = splat(batch->factors[index]);
    unrolled_for (size_t block = 0; block < TILE_BLOCKS; block++) {
        vbytes codes[BYTE_VECTORS];
        encode_block(codes, (const uint8_t *)&batch->coefficients[index][block * BLOCK_VECTORS],
                     factor, QC_INT8, QC_SCALE_PT, QC_FP32);
        store_codes(out + block * BLOCK, codes, CACHED);
    }
    memcpy(scale, &batch->scales[index], sizeof(float));
}

TEMPLATE size_t exchange_rotated(const qc_exchange *given, size_t first, size_t end) {
    if (given->peer_count > 1 || given->sent.group != TILE) return first;
    const qc_float_mode caller = qc_enter_float_mode();
    const qc_exchange_peer peer = *given->peers; /* the stores might alias these two */
    qc_exchange x = *given;
    x.peers = &peer;
    const bool makes = first < x.count, offers = first < peer.offered_count;
    const bool collects = first < peer.collected_count;
    exchange_state state = {exchange_store_mode(given), .takes_outputs = x.hints & QC_HINT_PREFETCH,
                            .width = TILE, .lead = qc_exchange_lead(IS_AVX2, makes, offers)};

    rotated_batch batch;
    rotate_first_tiles(&batch, OWN, x.input.data, first, makes ? end : first);
    rotate_first_tiles(&batch, OFFERED, peer.offered.data, first, offers ? end : first);
    while (first < end) {
        const size_t tiles = qc_min((end - first) / TILE, ROTATED_TILES);
        uint8_t *scales = scales_in_slot(&x, 0, first, QC_SCALE_PT);
        if (!choose_rotated_scales(&batch, scales, makes ? tiles : 0)) break;
        for (state.tile = 0; state.tile < tiles; state.tile++, first += TILE, scales += 4) {
            const size_t next = first + (size_t)ROTATED_TILES * TILE;
            state.takes_slots = first + state.lead < end;
            if (collects) collect_tile(&peer, first, state, QC_BF16);
            if (makes)
                make_rotated_tile(&x, first, &batch, qc_load_float(scales, QC_FP32, 0), state);
            if (makes && next < end) rotate_tile(&batch, OWN + state.tile, x.input.data, next);
            if (offers) offer_rotated_tile(peer.part + first, scales, &batch, OFFERED + state.tile);
            if (offers && next < end)
                rotate_tile(&batch, OFFERED + state.tile, peer.offered.data, next);
        }
    }
    qc_leave_float_mode(caller);
    return first;
}

#endif
