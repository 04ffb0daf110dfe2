/* Sums, rounds and stores blocks of 32 elements, for the reduce kernels and the hand-over. A pt
 * scale is any fp32, and an mx scale is a power of two. A scale whose magnitude is from 2^-94 to
 * 2^94 is "ordinary". */
#ifndef QC_SIMD_TEMPLATE_SUM_H
#define QC_SIMD_TEMPLATE_SUM_H

#include "simd/template/copy.h"
#include "simd/template/lift.h"

enum { MOST_UNROLLED_INPUTS = 8, LONG_RUN_GROUPS = 256, SHORT_RUN_GROUPS = 64 };

/* A run is some consecutive groups of every input, whose scales are loaded together. */
typedef struct sum_run {
    const qc_source *inputs;
    int input_count;
    int group_shift; /* log2 of the number of blocks in a group */
    size_t first_block;
    size_t prefetch_bytes; /* how far ahead to prefetch, or 0 not to */
    store_mode mode;
    _Alignas(VECTOR_BYTES) float scales[QC_MAX_RANKS * SHORT_RUN_GROUPS];
} sum_run;

/* Returns the most groups in a run, which is also each input's share of sum_run.scales. */
TEMPLATE size_t run_groups(int input_count) {
    return input_count <= MOST_UNROLLED_INPUTS ? LONG_RUN_GROUPS : SHORT_RUN_GROUPS;
}

/* Writes blocks `block` to `end` of the sum, starting at `out`. Returns false if it may have
 * decoded a NaN as a number. The caller must then redo those blocks with the LITERAL loop. */
typedef bool sum_fn(uint8_t *out, const sum_run *run, size_t block, size_t end);

/* How a decoded value is scaled and added to the sum. */
typedef enum arithmetic {
    ADD,         /* floats, which have no scales */
    SCALE_ADD,   /* ordinary pt scales, premultiplied by 2^decoded_exponent() */
    FUSE,        /* ordinary mx scales, whose products are exact, so FMA gives the same bits */
    LITERAL,     /* any scales: multiplies and then adds, with no shortcuts */
    LIFTED,      /* tiny pt scales, premultiplied by 2^(LIFT + decoded_exponent()); see lift.h */
    LIFTED_FUSE, /* as LIFTED, for tiny mx scales; their products are exact, so FMA is used */
} arithmetic;

typedef struct sum_kind {
    qc_type type, out_type;
    arithmetic arithmetic;
    /* Set for a hand-over, which reads this rank's own input as floats of `out_type`. If that type
     * is bf16, the peers' inputs are decoded in bf16's lane order too, so that the lanes match. */
    bool has_float_term;
} sum_kind;

TEMPLATE arithmetic ordinary_arithmetic(qc_type type, qc_scale scale_mode) {
    return qc_is_float(type) ? ADD : scale_mode == QC_SCALE_MX ? FUSE : SCALE_ADD;
}

/* Says whether inputs are added two at a time, by a bf16 dot product. Each float in the first
 * input's `scales` then holds both inputs' scales, as two bf16. */
TEMPLATE bool adds_pairs(sum_kind kind) {
#ifdef DOT_PRODUCTS
    return kind.arithmetic == FUSE && (!kind.has_float_term || kind.out_type == QC_BF16);
#else
    return (void)kind, false;
#endif
}

/* Says whether e2m1 codes may be summed as integers. That is done for 2 to MOST_UNROLLED_INPUTS
 * inputs, in groups whose scales are within a factor of 64. The fp32 sum is exact in that case too,
 * so the bits are the same. */
TEMPLATE bool adds_integers(sum_kind kind) {
#ifdef BYTE_PRODUCTS
    return kind.arithmetic == FUSE && kind.type == QC_E2M1 && !kind.has_float_term;
#else
    return (void)kind, false;
#endif
}

TEMPLATE int scale_exponent(sum_kind kind) {
    return adds_pairs(kind) ? 0 : decoded_exponent(kind.type);
}

TEMPLATE lane_order summed_order(sum_kind kind) {
#ifdef DOT_PRODUCTS
    if (adds_pairs(kind)) return order_of_two_blocks(kind.type);
#endif
    const bool follows_bf16 = kind.has_float_term && kind.out_type == QC_BF16;
    return decoded_order(follows_bf16 ? QC_BF16 : kind.type, kind.out_type);
}

TEMPLATE bool is_lifted(sum_kind kind) {
    return kind.arithmetic == LIFTED || kind.arithmetic == LIFTED_FUSE;
}

/* Says whether `kind` is one of the slow loops. Those must decode NaN codes exactly, and round sums
 * of any magnitude. */
TEMPLATE bool is_fallback(sum_kind kind) {
    return kind.arithmetic == LITERAL || is_lifted(kind);
}

TEMPLATE vfloat accumulate(vfloat sum, vfloat value, vfloat scale, bool is_first, sum_kind kind) {
    if (kind.arithmetic == ADD) return sum + value;
    if (kind.arithmetic == LITERAL)
        return sum + value * qc_power_of_two(decoded_exponent(kind.type)) * scale;
    if (kind.arithmetic == LIFTED) return sum + lifted_product(value, scale);
    /* A sum starts from +0, so that products of -0 add up to +0. Even SCALE_ADD can use an FMA for
     * the first term: adding to +0 rounds nothing more, and with ordinary scales no product
     * underflows to zero. */
    if (kind.arithmetic != SCALE_ADD || is_first) return multiply_add(value, scale, sum);
    return sum + value * scale;
}

TEMPLATE void add_values(vfloat sums[BLOCK_VECTORS], const vfloat values[BLOCK_VECTORS],
                         vfloat scale, bool is_first, sum_kind kind) {
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
        sums[i] = accumulate(sums[i], values[i], scale, is_first, kind);
}

/* Adds the block at `in` to the sums, which are first cleared if `is_first`. If is_unpacked() is
 * true of the type, `in` points to the output of unpack(), not to the codes. */
TEMPLATE void add_block(vfloat sums[BLOCK_VECTORS], const uint8_t *in, vfloat scale, bool is_first,
                        sum_kind kind) {
    const lane_order order = summed_order(kind);
#ifdef WIDENING_FMA
    if (is_first) clear_sums(sums, in, kind.type);
    const bool is_exact = kind.arithmetic == ADD || kind.arithmetic == FUSE;
    if (is_exact && add_widened(sums, in, scale[0], kind.type, order)) return;
#else
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
        if (is_first) sums[i] = splat(0);
#endif
    vfloat values[BLOCK_VECTORS];
    decode(values, in, kind.type, order);
    add_values(sums, values, scale, is_first, kind);
}

TEMPLATE float_range range_of_sums(sum_kind kind) {
    if (kind.type == QC_FP32 || kind.type == QC_FP16 || is_fallback(kind)) return ANY_FLOAT;
    return qc_types[kind.type].narrow_range ? MODERATE
           : kind.arithmetic == FUSE        ? NO_SUBNORMAL
                                            : SHORT_NAN;
}

/* Rounds a block's sums to the output type, and puts the elements in index order. */
TEMPLATE void round_block(vint *packed, const vfloat sums[BLOCK_VECTORS], sum_kind kind) {
    const lane_order order = summed_order(kind);
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i += 2) {
        vfloat first = sums[i], second = sums[i + 1];
        if (kind.out_type == QC_FP32) {
            put_in_order(&first, &second, order);
            packed[i] = (vint)first;
            packed[i + 1] = (vint)second;
        } else if (kind.out_type == QC_BF16) {
            packed[i / 2] = pack_bf16(first, second, order, range_of_sums(kind));
        } else {
            packed[i / 2] = pack_fp16(first, second, order);
        }
    }
}

TEMPLATE void store_block(uint8_t *out, const vfloat sums[BLOCK_VECTORS], store_mode mode,
                          sum_kind kind) {
    vint packed[BLOCK_VECTORS];
    round_block(packed, sums, kind);
    store_in_mode(out, packed, block_bytes(kind.out_type) / VECTOR_BYTES, mode);
}

/* One input of a sum. If unpack() widens its codes to 16 bits before decoding, they go into `ahead`
 * one block early, so that the decoder's load does not wait for that store. */
typedef struct sum_input {
    const uint8_t *data;
    vint *ahead;
    const float *scales;
} sum_input;

TEMPLATE void unpack_ahead(sum_input input, size_t offset, code_maxima *seen, sum_kind kind) {
    if (!is_unpacked(kind.type) || adds_pairs(kind)) return;
    unpack(input.ahead, input.data + offset, kind.type, is_fallback(kind) ? NULL : seen);
    keep_in_memory(*(vint(*)[WORD_VECTORS])input.ahead);
}

TEMPLATE sum_input open_input(const sum_run *run, int index, int count, vint *ahead, size_t offset,
                              code_maxima *seen, sum_kind kind) {
    const uint8_t *data = run->inputs[index].data;
    const sum_input input = {data + run->first_block * block_bytes(kind.type), ahead,
                             run->scales + (size_t)index * run_groups(count)};
    unpack_ahead(input, offset, seen, kind);
    return input;
}

TEMPLATE void add_input(vfloat sums[BLOCK_VECTORS], sum_input input, size_t offset, size_t group,
                        bool is_first, sum_kind kind) {
    const vfloat scale = splat(kind.arithmetic == ADD ? 1 : input.scales[group]);
    const uint8_t *in = is_unpacked(kind.type) ? (uint8_t *)input.ahead : input.data + offset;
    add_block(sums, in, scale, is_first, kind);
}

/* The last of an odd number of inputs is paired with these codes. */
static const uint8_t zero_codes[BLOCK];

TEMPLATE void add_pair(vfloat sums[BLOCK_VECTORS], const uint8_t *first, const uint8_t *second,
                       float scales, sum_kind kind) {
#ifdef DOT_PRODUCTS
    add_two_blocks(sums, first, second, scales, kind.type);
#else
    (void)sums, (void)first, (void)second, (void)scales, (void)kind;
#endif
}

TEMPLATE const uint8_t *partner_of(const sum_input *inputs, int index, int count, size_t offset) {
    return index + 1 < count ? inputs[index + 1].data + offset : zero_codes;
}

TEMPLATE void add_in_pairs(vfloat sums[BLOCK_VECTORS], const sum_input *inputs, int count, int held,
                           size_t offset, size_t group, sum_kind kind) {
    unrolled_for (int i = 0; i < held; i += 2)
        if (i < count)
            add_pair(sums, inputs[i].data + offset, partner_of(inputs, i, count, offset),
                     inputs[i].scales[group], kind);
    for (int i = held + held % 2; i < count; i += 2)
        add_pair(sums, inputs[i].data + offset, partner_of(inputs, i, count, offset),
                 inputs[i].scales[group], kind);
}

/* The offsets in sum_run.scales of the tables that add_as_integers() reads. Each table has one
 * entry per group. The codes are multiplied by integer WEIGHTS and summed in 16 bits. That sum
 * becomes a float by taking HIGH_HALVES as its top 16 bits. Subtracting ZEROS, the float that codes
 * of zero would give, then leaves the real sum. ARE_CLOSE is nonzero if the group's scales are
 * close enough to be summed this way. */
enum {
    HIGH_HALVES = MOST_UNROLLED_INPUTS * LONG_RUN_GROUPS,
    ZEROS = HIGH_HALVES + LONG_RUN_GROUPS,
    ARE_CLOSE = ZEROS + LONG_RUN_GROUPS,
    WEIGHTS = ARE_CLOSE + LONG_RUN_GROUPS, /* one table for each pair of inputs */
};

TEMPLATE bool add_as_integers(vfloat sums[BLOCK_VECTORS], const sum_input *inputs, int count,
                              int held, size_t offset, const float *of_group) {
#ifdef BYTE_PRODUCTS
    if (__builtin_expect(!qc_float_bits(of_group[ARE_CLOSE]), 0)) return false;
    vwords words[WORD_VECTORS] = {0};
    unrolled_for (int i = 0; i < held; i += 2)
        if (i < count)
            add_weighted_blocks(words, inputs[i].data + offset,
                                partner_of(inputs, i, count, offset),
                                of_group + WEIGHTS + (size_t)i / 2 * LONG_RUN_GROUPS);
    widen_sums(sums, words, of_group + HIGH_HALVES);
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
        sums[i] -= of_group[ZEROS];
    return true;
#else
    return (void)sums, (void)inputs, (void)count, (void)held, (void)offset, (void)of_group, false;
#endif
}

TEMPLATE void add_in_turn(vfloat sums[BLOCK_VECTORS], const sum_input *inputs, int count, int held,
                          size_t offset, size_t group, size_t next, size_t prefetch_bytes,
                          code_maxima *seen, sum_kind kind) {
    unrolled_for (int i = 0; i < held; i++) {
        if (__builtin_expect(i == count, 0)) break;
        add_input(sums, inputs[i], offset, group, i == 0, kind);
        unpack_ahead(inputs[i], next, seen, kind);
    }
    for (int i = held; i < count; i++) {
        /* Prefetching all these inputs at once would stall, so each is prefetched as it is
         * added. */
        if (prefetch_bytes)
            prefetch(inputs[i].data + offset, prefetch_bytes, block_bytes(kind.type));
        add_input(sums, inputs[i], offset, group, false, kind);
        unpack_ahead(inputs[i], next, seen, kind);
    }
}

TEMPLATE void prefetch_inputs(const sum_input *inputs, int count, int held, size_t ahead,
                              sum_kind kind) {
    unrolled_for (int i = 0; i < held; i++) {
        if (i == count) break;
        prefetch(inputs[i].data, ahead, block_bytes(kind.type));
    }
    for (int i = held; adds_pairs(kind) && i < count; i++)
        prefetch(inputs[i].data, ahead, block_bytes(kind.type));
}

/* Sums a run whose number of inputs is between the constants `least` and `most`. The loop over the
 * first `held` inputs is unrolled, with their addresses in registers; a predictable branch leaves
 * it early if there are fewer. Any further inputs take an ordinary loop. The run's fields are
 * copied to locals, or the compiler would reload them after every store. */
TEMPLATE bool sum_blocks(uint8_t *out, const sum_run *run, size_t block, size_t end, int least,
                         int most, sum_kind kind) {
    const int count = least == most ? most : run->input_count;
    if (count < least || count > most) __builtin_unreachable();
    const int held = most <= MOST_UNROLLED_INPUTS ? most : least;
    const size_t bytes = block_bytes(kind.type), last = (end - 1) * bytes;
    const int group_shift = run->group_shift + __builtin_ctzl(bytes);
    const size_t prefetch_bytes = run->prefetch_bytes;
    const store_mode mode = run->mode;

    size_t offset = block * bytes;
    code_maxima seen = {0};
    vint ahead[QC_MAX_RANKS][WORD_VECTORS];
    sum_input inputs[QC_MAX_RANKS];
    unrolled_for (int i = 0; i < held; i++) {
        inputs[i] = (sum_input){0, ahead[i], run->scales + (size_t)i * run_groups(count)};
        if (i < count) inputs[i] = open_input(run, i, count, ahead[i], offset, &seen, kind);
    }
    for (int i = held; i < count; i++)
        inputs[i] = open_input(run, i, count, ahead[i], offset, &seen, kind);

    for (; offset <= last; offset += bytes, out += block_bytes(kind.out_type)) {
        const size_t group = offset >> group_shift, next = qc_min(offset + bytes, last);
        if (__builtin_expect(prefetch_bytes != 0, 0))
            prefetch_inputs(inputs, count, held, offset + prefetch_bytes, kind);
        vfloat sums[BLOCK_VECTORS] = {0};
        if (adds_pairs(kind) &&
            !(most == 1 && kind.type == QC_E2M1)) /* a lone e2m1 input is faster unpaired */
            add_in_pairs(sums, inputs, count, held, offset, group, kind);
        else if (!adds_integers(kind) || most == 1 || most > MOST_UNROLLED_INPUTS ||
                 !add_as_integers(sums, inputs, count, held, offset, run->scales + group))
            add_in_turn(sums, inputs, count, held, offset, group, next, prefetch_bytes, &seen,
                        kind);
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
            if (is_lifted(kind)) sums[i] = lower(sums[i]);
        store_block(out, sums, mode, kind);
    }
    return !saw_nan(&seen);
}

#endif
