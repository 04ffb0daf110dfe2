/* The merged loops, each of which runs a step of a hand-over (see hand_over.h) in one pass. A core
 * can have only a few cache misses outstanding. So one loop does all the arithmetic and copying,
 * and prefetches a few lines in every iteration. An iteration handles a tile of 128 elements, which
 * is four blocks. When quantizing, scales are chosen for a batch of several tiles before the loop
 * runs over that batch. */
#include VARIANT_HEADER

#include "simd/template/hand_over_scales.h"

enum {
    TILE = QC_HAND_OVER_TILE,
    TILE_BLOCKS = TILE / BLOCK,
    INPUT_AHEAD = 1024, /* how many elements ahead unquantized input is prefetched */
    SUM_REGISTERS = 8,  /* how many vectors of sums are kept in registers */
};

/* The loop's settings and position. The struct is passed by value so that the compiler can
 * constant-fold its fields. */
typedef struct loop_state {
    store_mode mode;    /* whether stores to the output and to `collected` bypass the cache */
    bool takes_outputs; /* prefetch the output's lines, for writing */
    bool takes_slots;   /* prefetch the slots' lines; cleared at element `fetch_end` */
    size_t width;       /* the elements that are done at once: a tile, or half of one */
    size_t lead, fetch_end;
    bool may_clip;              /* a scaled value may exceed the largest code */
    int group_shift;            /* log2 of the number of elements in a group */
    size_t tile;                /* the current tile, counted from the start of the batch */
    size_t first_block;         /* 2 in a tile's second half, and otherwise 0 */
    const batch_scales *scales; /* [0] is for this rank's input, and [1 + i] for slot i */
    const uint8_t *own_codes;   /* this rank's batch as codes; only sum_in_pairs() reads it */
} loop_state;

TEMPLATE size_t bytes_of(size_t elements, qc_type type) {
    return qc_is_nibble(type) ? elements / 2 : elements * (block_bytes(type) / BLOCK);
}

TEMPLATE void take_ahead(const uint8_t *tile, loop_state state, qc_type type) {
    unrolled_for (size_t line = 0; line < bytes_of(state.width, type); line += QC_CACHE_LINE)
        qc_prefetch_to_write(tile + bytes_of(state.lead, type) + line);
}

/* Input that will be quantized is prefetched a whole batch ahead, because a batch is read to choose
 * its scales before the loop reaches it. */
TEMPLATE void prefetch_input(const qc_hand_over_step *step, const uint8_t *tile, loop_state state,
                             step_kind kind) {
    if (qc_is_float(kind.sum.type) && !step->prefetches_input) return;
    const size_t lead = qc_is_float(kind.sum.type) ? INPUT_AHEAD : MOST_IN_BATCH;
    prefetch(tile, bytes_of(lead, kind.sum.out_type), bytes_of(state.width, kind.sum.out_type));
}

TEMPLATE void copy_tile(uint8_t *out, const uint8_t *in, store_mode mode, loop_state state,
                        qc_type type) {
    unrolled_for (size_t line = 0; line < bytes_of(state.width, type); line += QC_CACHE_LINE)
        copy_line(out + line, in + line, mode);
}

TEMPLATE void output_tile(uint8_t *out, const uint8_t *in, loop_state state, qc_type type) {
    if (__builtin_expect(state.mode == CACHED, 1)) {
        if (state.takes_outputs) take_ahead(out, state, type);
        copy_tile(out, in, CACHED, state, type);
    } else {
        copy_tile(out, in, STREAMED, state, type);
    }
}

TEMPLATE size_t group_of(size_t block, loop_state state) {
    if (__builtin_constant_p(state.group_shift) && state.group_shift == __builtin_ctz(TILE))
        return state.tile;
    return (state.tile * TILE_BLOCKS + state.first_block + block) >>
           (state.group_shift - __builtin_ctz(BLOCK));
}

/* ---- Summing ---- */

/* Rounds value * factor to the nearest value that a code of `type` can have. Adding and then
 * subtracting 1.5 * 2^23 times the distance between codes rounds to a multiple of that distance. */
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

/* Returns how many blocks are summed at once, with their sums held in registers. */
TEMPLATE size_t held_blocks(loop_state state) {
    return qc_min(SUM_REGISTERS / BLOCK_VECTORS, state.width / BLOCK);
}

/* Adds held_blocks() blocks of this rank's input to the sums, from block `first` on. If the call
 * quantizes, each value is rounded as if it had been encoded and decoded, but no codes are made. */
TEMPLATE void add_own(vfloat *sums, const uint8_t *in, size_t first, loop_state state,
                      bool is_first, sum_kind kind) {
    unrolled_for (size_t block = first; block < first + held_blocks(state);
                  block++, sums += BLOCK_VECTORS) {
        const uint8_t *floats = in + block * block_bytes(kind.out_type);
        if (qc_is_float(kind.type)) {
            add_block(sums, floats, splat(1), is_first, kind);
            continue;
        }
        vfloat values[BLOCK_VECTORS];
        const lane_order order = decoded_order(kind.out_type, kind.out_type);
        decode(values, floats, kind.out_type, order);
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i += 2)
            if (order != summed_order(kind)) put_in_pairs(&values[i], &values[i + 1]);
        const size_t group = group_of(block, state);
        const vfloat factor = splat(state.scales->factors[group]);
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
            values[i] = coded_value(values[i], factor, state.may_clip, kind.type);
        add_values(sums, values, splat(state.scales->widened[group]), is_first, kind);
    }
}

/* Adds held_blocks() blocks of a peer's data at `in` to the sums, from block `first` on. `slot` is
 * the index of the peer's slot, and selects the scales. */
TEMPLATE void add_part(vfloat *sums, const uint8_t *in, size_t slot, size_t first, loop_state state,
                       sum_kind kind) {
    const qc_type type = kind.type;
    const size_t end = first + held_blocks(state);
    vint words[TILE_BLOCKS][WORD_VECTORS];
    code_maxima seen = {0}; /* records NaN codes; ignored, as the quantizer makes none */
    unrolled_for (size_t block = first; block < end; block++)
        if (is_unpacked(type)) unpack(words[block], in + block * block_bytes(type), type, &seen);
    if (is_unpacked(type)) keep_in_memory(words);

    unrolled_for (size_t block = first; block < end; block++, sums += BLOCK_VECTORS) {
        const float scale =
            qc_is_float(type) ? 1 : state.scales[1 + slot].widened[group_of(block, state)];
        add_block(sums,
                  is_unpacked(type) ? (uint8_t *)words[block] : in + block * block_bytes(type),
                  splat(scale), false, kind);
    }
}

/* Returns the address of element `at` of a peer's data. `first` is the first block to be summed.
 * Only the call for block 0 prefetches, so that no line is prefetched twice. */
TEMPLATE const uint8_t *fetch_part(const qc_hand_over_step *step, size_t slot, size_t at,
                                   size_t first, loop_state state, qc_type type) {
    const uint8_t *tile = step->slots[slot].part + bytes_of(at, type);
    if (!first && state.takes_slots) take_ahead(tile, state, type);
    return tile;
}

/* Encodes the elements at `in`, which have the scales in `scales`. */
TEMPLATE void encode_tile(uint8_t *out, const uint8_t *in, const batch_scales *scales,
                          loop_state state, step_kind kind) {
    const qc_type type = kind.sum.type, float_type = kind.sum.out_type;
    const size_t bytes = block_bytes(float_type);
    if (encodes_words(kind.scale_mode, float_type)) {
        unrolled_for (size_t block = 0; block < state.width / BLOCK; block += NARROWED_BLOCKS)
            /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): prepare_scales() set offsets */
            encode_words(out + block * block_bytes(type), in + block * bytes, bytes,
                         scales->offsets[group_of(block, state)],
                         scales->offsets[group_of(block + NARROWED_BLOCKS - 1, state)], CACHED,
                         type);
        return;
    }
    unrolled_for (size_t block = 0; block < state.width / BLOCK; block++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): prepare_scales() chose the factor */
        const vfloat factor = splat(scales->factors[group_of(block, state)]);
        encode_block(out + block * block_bytes(type), in + block * bytes, factor, CACHED, type,
                     state.may_clip ? kind.scale_mode : QC_SCALE_PT, float_type, false);
    }
}

TEMPLATE void sum_in_pairs(vfloat *sums, const qc_hand_over_step *step, size_t at, loop_state state,
                           sum_kind kind) {
    static const uint8_t zeros[TILE];
    const int before = step->parts_before_input;
    const uint8_t *own =
        state.own_codes + bytes_of(state.tile * TILE + state.first_block * BLOCK, kind.type);
    for (int term = 0; term <= step->slot_count; term += 2) {
        const uint8_t *pair[2];
        unrolled_for (int i = term; i < term + 2; i++)
            pair[i - term] = i == before ? own
                             : i > step->slot_count
                                 ? zeros
                                 : fetch_part(step, i - (i > before), at, 0, state, kind.type);
        const float *scales = state.scales[scales_of_term(step, term)].widened;
        unrolled_for (size_t block = 0; block < state.width / BLOCK; block++) {
            const size_t offset = block * block_bytes(kind.type);
            add_pair(sums + block * BLOCK_VECTORS, pair[0] + offset, pair[1] + offset,
                     scales[group_of(block, state)], kind);
        }
    }
}

TEMPLATE void sum_tile(vint *result, const qc_hand_over_step *step, size_t at, loop_state state,
                       bool has_one_part, sum_kind kind) {
    const qc_type type = kind.type;
    const uint8_t *own = (const uint8_t *)step->input.data + bytes_of(at, kind.out_type);
    unrolled_for (size_t first = 0; first < state.width / BLOCK; first += held_blocks(state)) {
        vfloat sums[SUM_REGISTERS] = {0};
        if (adds_pairs(kind)) {
            sum_in_pairs(sums, step, at, state, kind);
        } else if (has_one_part) {
            /* Swapping two terms changes the bits only if both are NaN. Codes are never NaN here,
             * so only floats need to be added in rank order. */
            const uint8_t *part = fetch_part(step, 0, at, first, state, type);
            const bool part_is_first = qc_is_float(type) && step->parts_before_input;
            add_own(sums, part_is_first ? part : own, first, state, true, kind);
            add_part(sums, part_is_first ? own : part, 0, first, state, kind);
        } else {
            size_t i = 0;
            for (; i < (size_t)step->parts_before_input; i++)
                add_part(sums, fetch_part(step, i, at, first, state, type), i, first, state, kind);
            add_own(sums, own, first, state, false, kind);
            for (; i < (size_t)step->slot_count; i++)
                add_part(sums, fetch_part(step, i, at, first, state, type), i, first, state, kind);
        }
        unrolled_for (size_t i = 0; i < held_blocks(state); i++) {
            round_block(result, sums + i * BLOCK_VECTORS, kind);
            result += block_bytes(kind.out_type) / VECTOR_BYTES;
        }
    }
}

/* ---- The loop ---- */

TEMPLATE void offer_tile(const qc_hand_over_step *step, size_t slot, size_t at, loop_state state,
                         step_kind kind) {
    const qc_type type = kind.sum.type, float_type = kind.sum.out_type;
    const uint8_t *in = (const uint8_t *)step->slots[slot].offered.data + bytes_of(at, float_type);
    uint8_t *out = step->slots[slot].part + bytes_of(at, type);
    prefetch_input(step, in, state, kind);
    if (qc_is_float(type))
        copy_tile(out, in, CACHED, state, type);
    else
        encode_tile(out, in, &state.scales[1 + slot], state, kind);
}

TEMPLATE void collect_tile(const qc_step_slots *slots, size_t at, loop_state state, qc_type type) {
    const uint8_t *in = slots->results + bytes_of(at, type);
    if (state.takes_slots) take_ahead(in, state, type);
    /* Always prefetch the destination. Even if the call is in place, its lines were last read
     * several steps ago and may have left the cache. */
    state.takes_outputs = true;
    output_tile(slots->collected + bytes_of(at, type), in, state, type);
}

TEMPLATE void make_tile(const qc_hand_over_step *step, size_t at, loop_state state,
                        bool has_one_part, step_kind kind) {
    const qc_type type = kind.sum.out_type;
    const size_t offset = bytes_of(at, type);
    const uint8_t *in = (const uint8_t *)step->input.data + offset;
    vint result[TILE * sizeof(float) / VECTOR_BYTES];
    prefetch_input(step, in, state, kind);
    sum_tile(result, step, at, state, has_one_part, kind.sum);
    output_tile(step->output + offset, (uint8_t *)result, state, type);
    for (int i = 0; step->relays && i < step->slot_count; i++)
        copy_tile(step->slots[i].results + offset, (uint8_t *)result, CACHED, state, type);
}

/* Returns `state` with compile-time constants for the usual case: the format's default group size,
 * no clipping, and an output that is in the cache. */
TEMPLATE loop_state usual_state(loop_state state, size_t width, step_kind kind) {
    return (loop_state){CACHED,
                        .width = width,
                        .lead = state.lead,
                        .fetch_end = state.fetch_end,
                        .group_shift = __builtin_ctz(qc_default_group(kind.scale_mode)),
                        .scales = state.scales,
                        .own_codes = state.own_codes};
}

/* The loop for two ranks in the case that usual_state() describes. The step is copied to locals, or
 * the compiler would reload its fields after every store. */
TEMPLATE void pair_loop(const qc_hand_over_step *given, size_t first, size_t end, loop_state state,
                        bool makes, bool offers, size_t width, step_kind kind) {
    const qc_step_slots slots = *given->slots;
    qc_hand_over_step step = *given;
    step.slot_count = 1;
    step.slots = &slots;
    const bool collects = first < slots.collected_count;
    state = usual_state(state, width, kind);
    for (size_t at = first; at < end; at += TILE, state.tile++) {
        state.takes_slots = at < state.fetch_end;
        unrolled_for (size_t i = 0; i < TILE; i += state.width) {
            state.first_block = i / BLOCK;
            if (collects) collect_tile(&slots, at + i, state, kind.sum.out_type);
            if (makes) make_tile(&step, at + i, state, true, kind);
            if (offers) offer_tile(&step, 0, at + i, state, kind);
        }
    }
}

/* Runs any step. For each tile it copies out the peers' results, sums, and only then refills the
 * slots, so no slot is overwritten before it is read. `are_alike` promises that every slot needs
 * the same work as the first. */
TEMPLATE void general_loop(const qc_hand_over_step *given, size_t first, size_t end,
                           loop_state state, bool are_alike, step_kind kind) {
    const qc_hand_over_step step = *given;
    if (step.slot_count < 1) __builtin_unreachable();
    const bool collects = !are_alike || first < step.slots->collected_count;
    const bool offers = !are_alike || first < step.slots->offered_count;
    state.takes_slots = true;
    for (size_t at = first; at < end; at += TILE, state.tile++) {
        /* Stop prefetching near the end. A distance of 0 is cheaper than a branch for each slot. */
        if (at >= state.fetch_end) state.lead = 0;
        for (int i = 0; collects && i < step.slot_count; i++)
            if (are_alike || first < step.slots[i].collected_count)
                collect_tile(&step.slots[i], at, state, kind.sum.out_type);
        if (first < step.count) make_tile(&step, at, state, false, kind);
        for (int i = 0; offers && i < step.slot_count; i++)
            if (are_alike || first < step.slots[i].offered_count)
                offer_tile(&step, i, at, state, kind);
    }
}

TEMPLATE void run_tiles(const qc_hand_over_step *step, size_t first, size_t end, loop_state state,
                        step_kind kind) {
    const bool makes = first < step->count, offers = first < step->slots->offered_count;
    const bool is_usual =
        qc_is_float(kind.sum.type) ||
        (step->sent.group == qc_default_group(kind.scale_mode) && !state.may_clip);
    /* With only 16 registers, always sum half a tile at a time: a whole tile's result would
     * spill. */
    const bool halves = step->halves_tiles || VECTOR_REGISTERS <= 16;
    bool are_alike = true;
    for (int i = 1; i < step->slot_count; i++)
        are_alike &=
            (first < step->slots[i].offered_count) == offers &&
            (first < step->slots[i].collected_count) == (first < step->slots->collected_count);
    if (!is_usual || !are_alike || state.mode != CACHED || state.takes_outputs)
        general_loop(step, first, end, state, false, kind);
    else if (step->slot_count > 1)
        general_loop(step, first, end, usual_state(state, TILE, kind), true, kind);
    else if (makes && offers && halves)
        pair_loop(step, first, end, state, true, true, TILE / 2, kind);
    else if (makes && offers)
        pair_loop(step, first, end, state, true, true, TILE, kind);
    else if (makes && halves)
        pair_loop(step, first, end, state, true, false, TILE / 2, kind);
    else if (makes)
        pair_loop(step, first, end, state, true, false, TILE, kind);
    else if (offers)
        pair_loop(step, first, end, state, false, true, TILE, kind);
    else
        pair_loop(step, first, end, state, false, false, TILE, kind);
}

/* Encodes a batch of this rank's input before the summing loop runs. Doing both in one loop would
 * make a long chain of dependent instructions. */
TEMPLATE void encode_input(uint8_t *codes, const qc_hand_over_step *step, size_t first, size_t end,
                           loop_state state, step_kind kind) {
    const uint8_t *in = (const uint8_t *)step->input.data + bytes_of(first, kind.sum.out_type);
    for (size_t at = 0; at < end - first; at += TILE, state.tile++)
        encode_tile(codes + bytes_of(at, kind.sum.type), in + bytes_of(at, kind.sum.out_type),
                    state.scales, state, kind);
}

static store_mode store_mode_of(const qc_hand_over_step *step) {
    if (!(step->hints & QC_HINT_STREAM)) return CACHED;
    uintptr_t addresses = (uintptr_t)step->output;
    for (int i = 0; i < step->slot_count; i++)
        addresses |= (uintptr_t)step->slots[i].collected;
    return addresses % QC_CACHE_LINE ? CACHED : STREAMED;
}

TEMPLATE loop_state start_loop(const qc_hand_over_step *step, size_t end, size_t width) {
    return (loop_state){store_mode_of(step), .takes_outputs = step->hints & QC_HINT_PREFETCH,
                        .width = width, .lead = step->lead,
                        .fetch_end = end - qc_min(end, step->lead)};
}

TEMPLATE size_t hand_over(const qc_hand_over_step *step, size_t first, size_t end, step_kind kind) {
    const qc_float_mode caller = qc_enter_float_mode();
    loop_state state = start_loop(step, end, TILE);
    if (qc_is_float(kind.sum.type)) {
        run_tiles(step, first, end, state, kind);
        first = end;
    } else {
        /* Use alloca, since an array sized for the most slots possible could overflow a small
         * stack. */
        batch_scales *scales = __builtin_alloca_with_align(
            (size_t)(step->slot_count + 1) * sizeof *scales, 8 * VECTOR_BYTES);
        const size_t batch = qc_min(BATCH_GROUPS * step->sent.group, MOST_IN_BATCH);
        _Alignas(VECTOR_BYTES) uint8_t own_codes[MOST_IN_BATCH];
        state.scales = scales;
        state.own_codes = own_codes;
        state.may_clip = kind.scale_mode == QC_SCALE_MX && step->sent.mx_rule == QC_MX_FLOOR;
        state.group_shift = __builtin_ctz(step->sent.group);
        while (first < end) {
            const size_t batch_end = qc_min(first + batch, end);
            if (!prepare_scales(scales, step, first, batch_end, kind)) break;
            if (adds_pairs(kind.sum) && first < step->count)
                encode_input(own_codes, step, first, batch_end, state, kind);
            run_tiles(step, first, batch_end, state, kind);
            first = batch_end;
        }
    }
    qc_leave_float_mode(caller);
    return first;
}

#define DEFINE_HAND_OVER(name, encoding, type, scale_mode, float_type)                             \
    static size_t name(const qc_hand_over_step *step, size_t first, size_t end) {                  \
        const sum_kind sum = {type, float_type, ordinary_arithmetic(type, scale_mode),             \
                              .has_float_term = true};                                             \
        return hand_over(step, first, end, (step_kind){sum, scale_mode});                          \
    }
EACH_HAND_OVER(DEFINE_HAND_OVER)

/* ---- Moving data ---- */

TEMPLATE void move_tiles(const qc_hand_over_step *step, const qc_step_slots *slots, int slot_count,
                         size_t first, size_t end) {
    loop_state state = start_loop(step, end, QC_MOVED_TILE);
    const uint8_t *const input = step->input.data;
    uint8_t *const output = step->output;
    const bool copies = first < step->count && output != input;
    for (size_t at = first; at < end; at += QC_MOVED_TILE) {
        state.takes_slots = at < state.fetch_end;
        for (const qc_step_slots *each = slots; each < slots + slot_count; each++) {
            if (first < each->collected_count) collect_tile(each, at, state, QC_BYTE);
            if (first < each->offered_count)
                copy_tile(each->part + at, (const uint8_t *)each->offered.data + at, CACHED, state,
                          QC_BYTE);
        }
        if (copies) output_tile(output + at, input + at, state, QC_BYTE);
    }
}

static size_t hand_over_bytes(const qc_hand_over_step *step, size_t first, size_t end) {
    const qc_step_slots only = *step->slots; /* copied, so that stores do not force a reload */
    if (step->slot_count == 1)
        move_tiles(step, &only, 1, first, end);
    else
        move_tiles(step, step->slots, step->slot_count, first, end);
    return end;
}

void FOR_VARIANT(qc_fill_hand_over)(qc_kernels *table) {
#ifdef DOT_PRODUCTS
    prepare_dot_products();
#endif
    EACH_HAND_OVER(SET_HAND_OVER)
    if (OVERRIDES(QC_TYPE_NONE, QC_TYPE_NONE)) table->hand_over_bytes = hand_over_bytes;
}
