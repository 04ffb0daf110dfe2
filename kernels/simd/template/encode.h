/* The quantizer's second pass: multiplies values by their group's factor (1 / scale) and rounds
 * them to codes, a block of 32 elements at a time. */
#ifndef QC_SIMD_TEMPLATE_ENCODE_H
#define QC_SIMD_TEMPLATE_ENCODE_H

#include "simd/float_mode.h"
#include "simd/template/encode_words.h"

/* A batch is up to this many consecutive groups, whose scales are chosen together. */
enum { BATCH_GROUPS = BLOCK };

typedef struct group_batch {
    size_t groups;
    size_t group_share;    /* block i belongs to group i * group_share / QC_MAX_GROUP */
    size_t prefetch_bytes; /* how far ahead to prefetch, or 0 not to */
    bool all_finite, any_tiny;
    vint amax[BLOCK_VECTORS]; /* each group's largest magnitude, as fp32 bits */
    _Alignas(VECTOR_BYTES) float factors[BATCH_GROUPS]; /* what to multiply each group by */
    /* For bf16 input with mx (power-of-two) scales, each group is scaled by subtracting its offset
     * from the values' bits, instead of by multiplying by its factor. */
    int32_t offsets[BATCH_GROUPS];
} group_batch;

/* Encodes `blocks` blocks, which start with group `first` of the batch. */
typedef void encode_fn(uint8_t *out, const uint8_t *in, size_t blocks, size_t first,
                       const group_batch *batch, store_mode mode);

/* Returns the e4m3, e5m2 or e2m1 code of a magnitude, in the low byte of each lane.
 *
 * A step is the distance between codes at the magnitude's exponent. Adding 2^23 steps in fp32
 * rounds the magnitude to a whole number of steps, and leaves that number in the sum's low bits.
 * Shifting the sum's exponent field down and adding it completes the code. */
TEMPLATE vint magnitude_code(vint magnitude, qc_type type, bool may_clip) {
    const int mantissa_bits = qc_types[type].mantissa_bits;
    const int least_exponent = qc_types[type].least_exponent;
    const int shift = 23 - mantissa_bits;
    /* Adding `extra_steps` cancels what the fp32 exponent's bias contributes to the code. The
     * number is even, so ties still round to even. */
    const int extra_steps = -((127 + least_exponent + shift) << mantissa_bits) & 0xFF;
    const float steps =
        qc_power_of_two(shift) + (float)extra_steps * qc_power_of_two(-mantissa_bits);

    if (may_clip) magnitude = min_int(magnitude, (vint)splat(qc_largest_code_value(type)));
    const vint binade =
        max_int(magnitude, (vint)splat(qc_power_of_two(least_exponent))) & EXPONENT_BITS;
    const vbits sum = (vbits)multiply_add((vfloat)binade, splat(steps), (vfloat)magnitude);
    return (vint)(sum + (sum >> shift));
}

/* Encodes fp32 magnitudes up to 16 as HiFloat8, given each float's top two bytes. Ties round away
 * from zero, so the lower bytes do not matter. The top byte gives `row`, an index into the tables.
 * Each row covers two exponents, and row 0 is for everything below 2^-23. */
TEMPLATE vbytes hif8_codes(vbytes top, vbytes second) {
    /* clang-format off */
    static const uint8_t
        half_step[16]   = {0, 64, 64, 64, 64,   32,   32,   32,   32,   16,   16,    8,    8,    8,    8},
        even_code[16]   = {0,  1,  2,  4,  6, 0x7E, 0x7A, 0x76, 0x72, 0x5C, 0x54, 0x38, 0x18, 0x10, 0x28},
        odd_code[16]    = {0,  1,  3,  5,  7, 0x7C, 0x78, 0x74, 0x70, 0x58, 0x50, 0x30, 0x08, 0x20, 0x40},
        kept_eighths[16] = {0, 0,  0,  0,  0,    4,    4,    4,    4,    6,    6,    7,    7,    7,    7},
        mantissa_key[16] = {0, 0,  0,  0,  0,    9,    9,    9,    9,    8,    8,    0,    0,    0,    0},
        mantissas[16]   = {0, 1, 2, 3, 4, 5, 6, 7, 0, 0, 1, 0, 2, 1, 3, 0};
    /* clang-format on */
    vbytes row = subtract_down_to_zero(top & 0x7F, (127 - 25) / 2);
    const vbytes rounded = second + look_up(half_step, row);
    /* rounding may carry into the next row */
    row -= (vbytes)((vsigned_bytes)(second & ~rounded) < 0);

    const vbytes is_odd = (vbytes)((vsigned_bytes)rounded < 0);
    const vbytes first = look_up(even_code, row | is_odd) | look_up(odd_code, row | ~is_odd);
    const vbytes key = (rounded >> 4 & look_up(kept_eighths, row)) | look_up(mantissa_key, row);
    const vbytes magnitude = first | look_up(mantissas, key);
    return magnitude | (top & 0x80 & (vbytes)((vsigned_bytes)magnitude > 0));
}

/* Returns the least factor at which a subnormal input can get a nonzero code. A group with so large
 * a factor is called tiny, and takes a slower encoder. The fast encoders do not support subnormal
 * inputs: on x86 the CPU is set to read them as zeros, and encode_words() assumes normal inputs on
 * every CPU. */
TEMPLATE float least_tiny_factor(qc_type type) {
    return least_code_value(type) * 0x1p125f;
}

TEMPLATE bool has_tiny_groups(qc_type type, qc_scale scale_mode, qc_type in_type) {
    if (encodes_words(scale_mode, in_type)) return true;
    if (!QC_FLUSH_BITS || in_type == QC_FP16) return false;
    return scale_mode == QC_SCALE_MX ||
           qc_pt_target(type) / QC_PT_LEAST_AMAX >= least_tiny_factor(type);
}

/* Returns the bits of |value * factor|, even if the CPU reads a subnormal value as zero. The
 * product is computed twice: as usual, and by reading the value's bits as an integer multiple of
 * 2^-149. The first is right for normal values and the second for subnormals. The wrong one is
 * never larger, so the maximum is right. */
TEMPLATE vint tiny_product(vfloat value, vfloat factor) {
    const vint magnitude = (vint)value & MAGNITUDE_BITS;
    const vfloat step = factor * 0x1p-126f * 0x1p-23f;
    return max_int((vint)((vfloat)magnitude * factor),
                   (vint)(__builtin_convertvector(magnitude, vfloat) * step));
}

/* Puts the bits of values * factor in `lanes`. `top` gets each product's top byte, with the
 * elements in index order. */
TEMPLATE void scale_block(vint *lanes, vbytes *top, const vfloat *values, vfloat factor,
                          lane_order order, bool is_tiny) {
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
        lanes[i] = is_tiny ? tiny_product(values[i], factor) | ((vint)values[i] & INT32_MIN)
                           : (vint)(values[i] * factor);
    pack_bytes(top, lanes, 3, order);
}

TEMPLATE void make_codes(vbytes codes[BYTE_VECTORS], const uint8_t *in, vfloat factor, qc_type type,
                         qc_scale scale_mode, qc_type in_type, bool is_tiny) {
    const lane_order order = decoded_order(in_type, type);
    vfloat values[BLOCK_VECTORS];
    vint lanes[BLOCK_VECTORS];
    vbytes top[BYTE_VECTORS];
    decode(values, in, in_type, order);
    switch (type) {
    case QC_INT8:
        /* Adding 1.5 * 2^23 rounds the product to an integer, left in the low bits. */
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
            lanes[i] = (vint)multiply_add(values[i], factor, splat(0x1.8p23f));
        pack_int8(codes, lanes, order);
        break;
    case QC_HIF8: scale_block(lanes, top, values, factor, order, is_tiny);
#ifdef OWN_HIF8_ENCODER
        encode_hif8(codes, lanes, order);
#else
        pack_bytes(codes, lanes, 2, order);
        unrolled_for (int i = 0; i < BYTE_VECTORS; i++)
            codes[i] = hif8_codes(top[i], codes[i]);
#endif
        break;
    case QC_E4M3:
    case QC_E5M2:
    case QC_E2M1:
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
            lanes[i] = (vint)values[i];
        pack_bytes(top, lanes, 3, order);
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++) {
            const vint magnitude = is_tiny ? tiny_product(values[i], factor)
                                           : (vint)(values[i] * factor) & MAGNITUDE_BITS;
            lanes[i] = magnitude_code(magnitude, type, scale_mode == QC_SCALE_MX);
        }
        pack_bytes(codes, lanes, 0, order);
        unrolled_for (int i = 0; i < BYTE_VECTORS; i++)
            codes[i] |= qc_is_nibble(type) ? top[i] >> 4 & 0x08 : top[i] & 0x80;
        break;
    case QC_INT8R: /* int8r is transformed first, and then encoded as QC_INT8 */
    default: __builtin_unreachable();
    }
}

/* Quantizes the block at `in` and stores its codes. With `is_tiny`, subnormal values get the right
 * codes even while the CPU is set to read them as zeros. */
TEMPLATE void encode_block(uint8_t *out, const uint8_t *in, vfloat factor, store_mode mode,
                           qc_type type, qc_scale scale_mode, qc_type in_type, bool is_tiny) {
    vbytes codes[BYTE_VECTORS];
    make_codes(codes, in, factor, type, scale_mode, in_type, is_tiny);
    if (qc_is_nibble(type))
        store_nibbles(out, codes, mode);
    else if (__builtin_expect(mode == CACHED, 1))
        store_codes(out, codes, CACHED);
    else
        store_codes(out, codes, mode);
}

/* Encodes the last of an odd number of blocks, on CPUs where encode_words() takes two at a time.
 * The block is passed twice, and only one copy of its codes is stored. */
TEMPLATE void encode_odd_block(uint8_t *out, const uint8_t *in, int32_t offsets, qc_type type) {
    uint8_t codes[NARROWED_BLOCKS * BLOCK];
    encode_words(codes, in, 0, offsets, offsets, CACHED, type);
    memcpy(out, codes, block_bytes(type));
}

/* Encodes blocks of bf16 with encode_words(). Block i belongs to group i * group_share / unit. */
TEMPLATE void encode_word_blocks(uint8_t *out, const uint8_t *in, size_t blocks,
                                 const int32_t *offsets, size_t group_share, size_t unit,
                                 size_t prefetch_bytes, store_mode mode, qc_type type) {
    const size_t bytes = block_bytes(QC_BF16), last = (NARROWED_BLOCKS - 1) * group_share;
    size_t position = 0;
    for (; position + last < blocks * group_share; position += last + group_share) {
        prefetch(in, prefetch_bytes, NARROWED_BLOCKS * bytes);
        encode_words(out, in, bytes, offsets[position / unit], offsets[(position + last) / unit],
                     mode, type);
        in += NARROWED_BLOCKS * bytes;
        out += NARROWED_BLOCKS * block_bytes(type);
    }
    if (blocks % NARROWED_BLOCKS) encode_odd_block(out, in, offsets[position / unit], type);
}

TEMPLATE void encode_blocks(uint8_t *out, const uint8_t *in, size_t blocks, size_t first,
                            const group_batch *batch, store_mode mode, qc_type type,
                            qc_scale scale_mode, qc_type in_type, bool is_tiny) {
    const size_t group_share = batch->group_share, prefetch_bytes = batch->prefetch_bytes;
    if (encodes_words(scale_mode, in_type) && !is_tiny) {
        const int32_t *offsets = batch->offsets + first;
        if (mode == CACHED && group_share == QC_MAX_GROUP)
            encode_word_blocks(out, in, blocks, offsets, 1, 1, prefetch_bytes, CACHED, type);
        else
            encode_word_blocks(out, in, blocks, offsets, group_share, QC_MAX_GROUP, prefetch_bytes,
                               mode, type);
        return;
    }
    const float *factors = batch->factors + first;
    for (size_t position = 0; position < blocks * group_share; position += group_share) {
        /* Prefetching 0 bytes ahead is cheaper than a branch to skip it. */
        prefetch(in, prefetch_bytes, block_bytes(in_type));
        encode_block(out, in, splat(factors[position / QC_MAX_GROUP]), mode, type, scale_mode,
                     in_type, is_tiny);
        in += block_bytes(in_type);
        out += block_bytes(type);
    }
}

#endif
