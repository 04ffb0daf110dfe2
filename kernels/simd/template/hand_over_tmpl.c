/* The merged loops of a hand-over. A core can have only a few lines on their way at once, so one
 * loop does all the arithmetic and all the copying, and fetches a little in every pass. */
#ifndef QC_SIMD_TEMPLATE_EXCHANGE_H
#define QC_SIMD_TEMPLATE_EXCHANGE_H

#include "simd/exchange.h"
#include "simd/template/exchange_scales.h"

enum {
    TILE = QC_EXCHANGE_TILE,
    IS_AVX2 = VECTOR_BYTES == 32,
    INPUT_AHEAD = 1024, /* elements */
    TILE_BLOCKS = TILE / BLOCK,
    HELD_BLOCKS = 8 / BLOCK_VECTORS, /* whose sums stay in registers while the peers take turns */
};

/* The input has the type of the output. */
typedef struct exchange_kind {
    sum_kind sum;
    qc_scale scale_mode;
} exchange_kind;

/* What the loop knows beyond the exchange. */
typedef struct exchange_state {
    store_mode mode;
    bool takes_outputs; /* they are to be fetched ahead */
    bool takes_slots;   /* likewise: not near their end */
    size_t width, lead; /* elements: of a tile or half of one, and by which fetches are ahead */
    size_t slots_end;   /* the element up to which slots are read */
    bool may_clip;
    int group_shift;            /* a group has two to this power elements */
    size_t tile;                /* counted from where the scales start */
    size_t first_block;         /* within that tile */
    const batch_scales *scales; /* this rank's, and then each peer's */
} exchange_state;

TEMPLATE size_t bytes_of(size_t elements, qc_type type) {
    return qc_is_nibble(type) ? elements / 2 : elements * (block_bytes(type) / BLOCK);
}

TEMPLATE void take_ahead(const uint8_t *tile, exchange_state state, qc_type type) {
    unrolled_for (size_t line = 0; line < bytes_of(state.width, type); line += QC_CACHE_LINE)
        qc_prefetch_to_write(tile + bytes_of(state.lead, type) + line);
}

/* Inputs that are quantized are read a batch early, for their maxima. */
TEMPLATE void prefetch_input(const qc_exchange *x, const uint8_t *tile, exchange_state state,
                             exchange_kind kind) {
    if (qc_is_float(kind.sum.type) && !x->prefetches_input) return;
    const size_t lead = qc_is_float(kind.sum.type) ? INPUT_AHEAD : EXCHANGE_BATCH;
    prefetch(tile, bytes_of(lead, kind.sum.out_type), bytes_of(state.width, kind.sum.out_type));
}

TEMPLATE void copy_tile(uint8_t *out, const uint8_t *in, store_mode mode, exchange_state state,
                        qc_type type) {
    unrolled_for (size_t line = 0; line < bytes_of(state.width, type); line += QC_CACHE_LINE)
        copy_line(out + line, in + line, mode);
}

TEMPLATE void output_tile(uint8_t *out, const uint8_t *in, exchange_state state, qc_type type) {
    if (__builtin_expect(state.mode == CACHED, 1)) {
        if (state.takes_outputs) take_ahead(out, state, type);
        copy_tile(out, in, CACHED, state, type);
    } else {
        copy_tile(out, in, STREAMED, state, type);
    }
}

TEMPLATE size_t group_of(size_t block, exchange_state state) {
    if (__builtin_constant_p(state.group_shift) && state.group_shift == __builtin_ctz(TILE))
        return state.tile;
    return (state.tile * TILE_BLOCKS + state.first_block + block) >>
           (state.group_shift - __builtin_ctz(BLOCK));
}

/* ---- Summing ---- */

/* The value of the code that a product gets. Adding 1.5 * 2^23 steps rounds it to whole steps. */
TEMPLATE vfloat coded_value(vfloat value, vfloat factor, bool may_clip, qc_type type) {
    if (type == QC_INT8) return multiply_add(value, factor, splat(0x1.8p23f)) - 0x1.8p23f;
    const vint least = (vint)splat(qc_power_of_two(qc_types[type].least_exponent));
    const vfloat steps = splat(1.5f * qc_power_of_two(23 - qc_types[type].mantissa_bits));
    vint product = (vint)(value * factor);
    if (may_clip)
        product = (product & INT32_MIN) |
                  min_int(product & MAGNITUDE_BITS, (vint)splat(qc_largest_code_value(type)));
    const vfloat binade = (vfloat)max_int(product & EXPONENT_BITS, least);
    return multiply_add(binade, -steps, multiply_add(binade, steps, (vfloat)product));
}

/* The same for codes and for the input, so that their lanes can be added. */
TEMPLATE lane_order summed_order(exchange_kind kind) {
    return decoded_order(kind.sum.out_type, kind.sum.out_type);
}

TEMPLATE void add_values(vfloat *sums, const vfloat *values, float scale, bool is_first,
                         exchange_kind kind) {
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
        sums[i] = accumulate(sums[i], values[i], splat(scale), is_first, kind.sum);
}

/* These two add HELD_BLOCKS of a tile, from block `first` on. This rank's input is rounded as its
 * codes would be, but never packed. */
TEMPLATE void add_own(vfloat *sums, const uint8_t *in, size_t first, exchange_state state,
                      bool is_first, exchange_kind kind) {
    const qc_type type = kind.sum.type, float_type = kind.sum.out_type;
    unrolled_for (size_t block = first; block < first + HELD_BLOCKS; block++) {
        vfloat values[BLOCK_VECTORS];
        decode(values, in + block * block_bytes(float_type), float_type, summed_order(kind));
        float scale = 1;
        if (!qc_is_float(type)) {
            const vfloat factor = splat(state.scales->factors[group_of(block, state)]);
            unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
                values[i] = coded_value(values[i], factor, state.may_clip, type);
            scale = state.scales->widened[group_of(block, state)];
        }
        add_values(sums + (block - first) * BLOCK_VECTORS, values, scale, is_first, kind);
    }
}

TEMPLATE void add_part(vfloat *sums, const uint8_t *in, int peer, size_t first,
                       exchange_state state, exchange_kind kind) {
    const qc_type type = kind.sum.type;
    vint words[TILE_BLOCKS][WORD_VECTORS];
    code_maxima seen = {0}; /* codes from the quantizer are never NaN */
    unrolled_for (size_t block = first; block < first + HELD_BLOCKS; block++)
        if (is_unpacked(type)) unpack(words[block], in + block * block_bytes(type), type, &seen);
    if (is_unpacked(type)) keep_in_memory(words);

    unrolled_for (size_t block = first; block < first + HELD_BLOCKS; block++) {
        vfloat values[BLOCK_VECTORS];
        decode(values, is_unpacked(type) ? (uint8_t *)words[block] : in + block * block_bytes(type),
               type, summed_order(kind));
        const float scale =
            qc_is_float(type) ? 1 : state.scales[1 + peer].widened[group_of(block, state)];
        add_values(sums + (block - first) * BLOCK_VECTORS, values, scale, false, kind);
    }
}

/* The tile of a peer's part. For its first blocks, this also fetches a later one. */
TEMPLATE const uint8_t *fetch_part(const qc_exchange *x, int peer, size_t at, size_t first,
                                   exchange_state state, qc_type type) {
    const uint8_t *tile = x->peers[peer].part + bytes_of(at, type);
    if (!first && state.takes_slots) take_ahead(tile, state, type);
    return tile;
}

TEMPLATE void sum_tile(vint *result, const qc_exchange *x, size_t at, exchange_state state,
                       bool is_pair, exchange_kind kind) {
    const qc_type type = kind.sum.type;
    const uint8_t *own = (const uint8_t *)x->input.data + bytes_of(at, kind.sum.out_type);
    unrolled_for (size_t first = 0; first < state.width / BLOCK; first += HELD_BLOCKS) {
        vfloat sums[HELD_BLOCKS * BLOCK_VECTORS] = {0};
        if (is_pair) {
            /* Two terms can change places unless both are NaN, which only plain floats are here. */
            const uint8_t *part = fetch_part(x, 0, at, first, state, type);
            const bool in_turn = qc_is_float(type) && x->rank;
            add_own(sums, in_turn ? part : own, first, state, true, kind);
            add_part(sums, in_turn ? own : part, 0, first, state, kind);
        } else {
            for (int i = 0; i < x->rank; i++)
                add_part(sums, fetch_part(x, i, at, first, state, type), i, first, state, kind);
            add_own(sums, own, first, state, false, kind);
            for (int i = x->rank; i < x->peer_count; i++)
                add_part(sums, fetch_part(x, i, at, first, state, type), i, first, state, kind);
        }
        unrolled_for (int i = 0; i < HELD_BLOCKS * BLOCK_VECTORS; i += 2)
            result += pack_sums(result, sums[i], sums[i + 1], summed_order(kind), kind.sum);
    }
}

/* ---- The loop ---- */

TEMPLATE void offer_tile(const qc_exchange *x, int index, size_t at, exchange_state state,
                         exchange_kind kind) {
    const qc_type type = kind.sum.type, float_type = kind.sum.out_type;
    const uint8_t *in = (const uint8_t *)x->peers[index].offered.data + bytes_of(at, float_type);
    uint8_t *out = x->peers[index].part + bytes_of(at, type);
    prefetch_input(x, in, state, kind);
    if (qc_is_float(type)) {
        copy_tile(out, in, CACHED, state, type);
        return;
    }
    unrolled_for (size_t block = 0; block < state.width / BLOCK; block++) {
        vbytes codes[BYTE_VECTORS];
        encode_block(codes, in + block * block_bytes(float_type),
                     splat(state.scales[1 + index].factors[group_of(block, state)]), type,
                     state.may_clip ? kind.scale_mode : QC_SCALE_PT, float_type);
        if (qc_is_nibble(type))
            store_nibbles(out + block * block_bytes(type), codes, CACHED);
        else
            store_codes(out + block * block_bytes(type), codes, CACHED);
    }
}

TEMPLATE void collect_tile(const qc_exchange_peer *peer, size_t at, exchange_state state,
                           qc_type type) {
    const uint8_t *in = peer->results + bytes_of(at, type);
    if (state.takes_slots) take_ahead(in, state, type);
    state.takes_outputs = true; /* even in place, it is a while since these lines were read */
    output_tile(peer->collected + bytes_of(at, type), in, state, type);
}

TEMPLATE void make_tile(const qc_exchange *x, size_t at, exchange_state state, bool is_pair,
                        exchange_kind kind) {
    const qc_type type = kind.sum.out_type;
    const size_t offset = bytes_of(at, type);
    const uint8_t *in = (const uint8_t *)x->input.data + offset;
    const bool sums = x->sums || !qc_is_float(kind.sum.type);
    vint result[TILE * sizeof(float) / VECTOR_BYTES];
    prefetch_input(x, in, state, kind);
    if (sums)
        sum_tile(result, x, at, state, is_pair, kind);
    else
        copy_tile((uint8_t *)result, in, CACHED, state, type);
    if (sums || x->output != x->input.data)
        output_tile(x->output + offset, (uint8_t *)result, state, type);
    for (int i = 0; x->relays && i < x->peer_count; i++)
        copy_tile(x->peers[i].results + offset, (uint8_t *)result, CACHED, state, type);
}

/* The usual case, with constants for all that can be: two ranks, a format's defaults, and stores to
 * outputs that are in the cache. The exchange is copied to locals because the stores might alias
 * it.
 */
TEMPLATE void exchange_pair(const qc_exchange *given, size_t first, size_t end,
                            exchange_state state, bool makes, bool offers, exchange_kind kind) {
    const qc_exchange_peer peer = *given->peers;
    const qc_exchange x = {.sums = true,
                           .relays = given->relays,
                           .prefetches_input = given->prefetches_input,
                           .input = given->input,
                           .output = given->output,
                           .peer_count = 1,
                           .rank = given->rank,
                           .peers = &peer};
    const bool collects = first < peer.collected_count;
    /* On Zen 3, fetches in bursts of four lines cost about a twentieth, so it takes half tiles. */
    state = (exchange_state){CACHED,
                             .group_shift = __builtin_ctz(qc_default_group(kind.scale_mode)),
                             .scales = state.scales,
                             .slots_end = state.slots_end,
                             .width = IS_AVX2 && makes ? TILE / 2 : TILE,
                             .lead = qc_exchange_lead(IS_AVX2, makes, offers)};
    for (size_t at = first; at < end; at += TILE, state.tile++) {
        state.takes_slots = at + state.lead < state.slots_end;
        unrolled_for (size_t i = 0; i < TILE; i += state.width) {
            state.first_block = i / BLOCK;
            if (collects) collect_tile(&peer, at + i, state, kind.sum.out_type);
            if (makes) make_tile(&x, at + i, state, true, kind);
            if (offers) offer_tile(&x, 0, at + i, state, kind);
        }
    }
}

/* In this order, each slot is read before it is written. */
TEMPLATE void exchange_any(const qc_exchange *given, size_t first, size_t end, exchange_state state,
                           exchange_kind kind) {
    const qc_exchange x = *given;
    state.lead = qc_exchange_lead(IS_AVX2, first < x.count, first < x.peers->offered_count);
    for (size_t at = first; at < end; at += TILE, state.tile++) {
        state.takes_slots = at + state.lead < state.slots_end;
        for (int i = 0; i < x.peer_count; i++)
            if (at < x.peers[i].collected_count)
                collect_tile(&x.peers[i], at, state, kind.sum.out_type);
        if (at < x.count) make_tile(&x, at, state, false, kind);
        for (int i = 0; i < x.peer_count; i++)
            if (at < x.peers[i].offered_count) offer_tile(&x, i, at, state, kind);
    }
}

TEMPLATE void exchange_tiles(const qc_exchange *x, size_t first, size_t end, exchange_state state,
                             exchange_kind kind) {
    const bool makes = first < x->count, offers = first < x->peers->offered_count;
    const bool is_usual = qc_is_float(kind.sum.type) ||
                          (x->sent.group == qc_default_group(kind.scale_mode) && !state.may_clip);
    if (x->peer_count > 1 || !is_usual || !x->sums || state.mode != CACHED || state.takes_outputs)
        exchange_any(x, first, end, state, kind);
    else if (makes && offers)
        exchange_pair(x, first, end, state, true, true, kind);
    else if (makes)
        exchange_pair(x, first, end, state, true, false, kind);
    else if (offers)
        exchange_pair(x, first, end, state, false, true, kind);
    else
        exchange_pair(x, first, end, state, false, false, kind);
}

static store_mode exchange_store_mode(const qc_exchange *x) {
    if (!(x->hints & QC_HINT_STREAM)) return CACHED;
    uintptr_t addresses = (uintptr_t)x->output;
    for (int i = 0; i < x->peer_count; i++)
        addresses |= (uintptr_t)x->peers[i].collected;
    return addresses % QC_CACHE_LINE ? CACHED : STREAMED;
}

TEMPLATE size_t exchange(const qc_exchange *x, size_t first, size_t end, exchange_kind kind) {
    const qc_float_mode caller = qc_enter_float_mode();
    exchange_state state = {exchange_store_mode(x), .takes_outputs = x->hints & QC_HINT_PREFETCH,
                            .width = TILE, .slots_end = end};
    if (qc_is_float(kind.sum.type)) {
        exchange_tiles(x, first, end, state, kind);
        first = end;
    } else {
        batch_scales *scales =
            __builtin_alloca_with_align(/* stacks may be small */
                                        (size_t)(x->peer_count + 1) * sizeof *scales,
                                        8 * VECTOR_BYTES);
        const size_t batch = qc_min(BATCH_GROUPS * x->sent.group, EXCHANGE_BATCH);
        state.scales = scales;
        state.may_clip = kind.scale_mode == QC_SCALE_MX && x->sent.mx_rule == QC_MX_FLOOR;
        state.group_shift = __builtin_ctz(x->sent.group);
        while (first < end) {
            const size_t batch_end = qc_min(first + batch, end);
            if (!exchange_scales(scales, x, first, batch_end, kind.sum.type, kind.scale_mode))
                break;
            exchange_tiles(x, first, batch_end, state, kind);
            first = batch_end;
        }
    }
    qc_leave_float_mode(caller);
    return first;
}

#endif
