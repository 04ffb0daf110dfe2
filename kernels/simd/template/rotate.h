/* The Walsh-Hadamard transform of int8r in registers, for up to four blocks at once.
 *
 * Values are PAIRED and coefficients IN_ORDER. On the way from one order to the other, each pair
 * of elements that a butterfly takes is at some point in the same lane of two vectors. So a stage
 * costs one addition for each vector, and at most one shuffle. */
#ifndef QC_SIMD_TEMPLATE_ROTATE_H
#define QC_SIMD_TEMPLATE_ROTATE_H

#include "format/rotation.h"
#include "simd/template/sum.h"

enum {
    SPAN_BLOCKS = 4,
    SPAN = SPAN_BLOCKS * BLOCK,
    SPAN_VECTORS = SPAN / LANES,
    LANE_BITS = __builtin_ctz(LANES),
};

#define fully_unrolled_for _Pragma("GCC unroll 32") for

/* 1 or -1 for the lanes of a PAIRED vector of a group's span. Only `span` need not be constant. */
TEMPLATE vfloat signs_of(size_t span, size_t vector) {
    vbits index = {0};
    unrolled_for (size_t i = 0; i < LANES; i++)
        index[i] = (uint32_t)(vector / 2 * 2 * LANES + 2 * i + vector % 2);
    vbits flips = index & index >> 1;
    unrolled_for (int shift = 4; shift; shift /= 2)
        flips ^= flips >> shift;
    const vfloat within = (vfloat)(flips << 31 | (vbits)splat(1));
    const bool is_flipped = qc_flips_sign(span * SPAN + vector / (SPAN_VECTORS / 2) * (SPAN / 2));
    return (vfloat)((vbits)within ^ (uint32_t)is_flipped << 31);
}

TEMPLATE void butterfly(vfloat *low, vfloat *high) {
    const vfloat a = *low, b = *high;
    *low = a + b;
    *high = a - b;
}

/* One stage, between vectors that are `distance` apart. */
TEMPLATE void butterflies(vfloat *vectors, size_t count, size_t distance) {
    fully_unrolled_for (size_t i = 0; i < count; i++)
        if (!(i & distance)) butterfly(&vectors[i], &vectors[i + distance]);
}

TEMPLATE void regroup_all(vfloat *vectors, size_t count, int step, bool back) {
    unrolled_for (size_t i = 0; i < count; i += 2)
        regroup(&vectors[i], &vectors[i + 1], step, back);
}

/* The stages within a span go a few vectors at a time: enough to hide their latency, and few enough
 * to stay in registers. */
enum { ROTATED_AT_ONCE = 8 };

/* The coefficients of the `blocks` at `in`, which are span `span` of their group. */
TEMPLATE void rotate_span(vfloat *out, const uint8_t *in, size_t blocks, size_t span, float weight,
                          qc_type type) {
    const lane_order order = decoded_order(type, QC_INT8);
    const size_t count = blocks * BLOCK_VECTORS, held = qc_min(count, ROTATED_AT_ONCE);
    unrolled_for (size_t first = 0; first < count; first += held) {
        vfloat *values = out + first;
        unrolled_for (size_t i = 0; i < held; i += BLOCK_VECTORS)
            decode(values + i, in + (first + i) / BLOCK_VECTORS * block_bytes(type), type, order);
        unrolled_for (size_t i = 0; i < held; i += 2)
            if (order == IN_ORDER) put_in_pairs(&values[i], &values[i + 1]);
        unrolled_for (size_t i = 0; i < held; i++)
            values[i] *= signs_of(span, first + i) * weight;
        unrolled_for (int step = 0; step < LANE_BITS; step++) {
            butterflies(values, held, 1);
            regroup_all(values, held, step, false);
        }
        unrolled_for (int stage = 0; stage < __builtin_ctzl(held); stage++)
            butterflies(values, held, (size_t)1 << stage);
    }
    unrolled_for (int stage = __builtin_ctzl(held); stage < __builtin_ctzl(count); stage++)
        butterflies(out, count, (size_t)1 << stage);
}

/* The reverse, in place. */
TEMPLATE void turn_span_back(vfloat *sums, size_t blocks, size_t span) {
    const size_t count = blocks * BLOCK_VECTORS, held = qc_min(count, ROTATED_AT_ONCE);
    unrolled_for (int stage = __builtin_ctzl(count) - 1; stage >= __builtin_ctzl(held); stage--)
        butterflies(sums, count, (size_t)1 << stage);
    unrolled_for (size_t first = 0; first < count; first += held) {
        vfloat *values = sums + first;
        unrolled_for (int stage = __builtin_ctzl(held) - 1; stage >= 0; stage--)
            butterflies(values, held, (size_t)1 << stage);
        unrolled_for (int step = LANE_BITS - 1; step >= 0; step--) {
            regroup_all(values, held, step, true);
            butterflies(values, held, 1);
        }
        unrolled_for (size_t i = 0; i < held; i++) /* adding 0 makes +0 of -0 */
            values[i] = multiply_add(values[i], signs_of(span, first + i), splat(0));
    }
}

/* Rounds PAIRED values, and returns how many vectors that makes. */
TEMPLATE size_t pack_span(vint *packed, const vfloat *values, size_t blocks, sum_kind kind) {
    const lane_order order = decoded_order(QC_BF16, kind.out_type);
    size_t count = 0;
    unrolled_for (size_t i = 0; i < blocks * BLOCK_VECTORS; i += 2) {
        vfloat first = values[i], second = values[i + 1];
        if (order == IN_ORDER) put_in_order(&first, &second, PAIRED);
        count += (size_t)pack_sums(packed + count, first, second, order, kind);
    }
    return count;
}

#endif
