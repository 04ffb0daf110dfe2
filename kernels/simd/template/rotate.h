/* The vectorized Walsh-Hadamard transform that the int8r format applies to each group. It works on
 * a span of up to four blocks (128 elements) at once. The scalar version is format/rotation.c.
 *
 * The values start PAIRED: even elements in one vector, odd ones in the next. The coefficients end
 * IN_ORDER. Each shuffle between the two orders lines up the next stage's butterfly operands in the
 * same lane of two vectors. So a stage costs one addition and at most one shuffle per vector. */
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

/* Returns the signs, 1 or -1, by which elements are multiplied before the transform. They are for
 * vector number `vector` (a constant) of span number `span` in a group, in PAIRED order. */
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
    *high = multiply_add(b, splat(-1), a); /* a - b, as an FMA to leave the adders free */
}

/* Does one stage of the transform, between vectors that are `distance` apart. */
TEMPLATE void butterflies(vfloat *vectors, size_t count, size_t distance) {
    fully_unrolled_for (size_t i = 0; i < count; i++)
        if (!(i & distance)) butterfly(&vectors[i], &vectors[i + distance]);
}

TEMPLATE void regroup_all(vfloat *vectors, size_t count, int step, bool back) {
    unrolled_for (size_t i = 0; i < count; i += 2)
        regroup(&vectors[i], &vectors[i + 1], step, back);
}

/* Multiplies the even elements, in pair[0], and the odd ones, in pair[1], by their weights. Then
 * puts the products' sum in pair[0] and their difference in pair[1]. A weight is plus or minus a
 * power of two. With 16-bit input each product is exact, so it can be fused with the addition. */
TEMPLATE void weigh_pair(vfloat pair[2], vfloat even_weights, vfloat odd_weights, qc_type type) {
    const vfloat even = pair[0], odd = pair[1] * odd_weights;
    pair[0] = type == QC_FP32 ? even * even_weights + odd : multiply_add(even, even_weights, odd);
    pair[1] = type == QC_FP32 ? even * even_weights - odd : multiply_add(even, even_weights, -odd);
}

/* This many vectors are transformed together: enough to hide latency, and few enough to fit in
 * registers. */
enum { ROTATED_AT_ONCE = 8 };

/* Transforms the `blocks` blocks at `in`, which start at element span * SPAN of their group. */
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
        unrolled_for (size_t i = 0; i < held; i += 2)
            weigh_pair(values + i, signs_of(span, first + i) * weight,
                       signs_of(span, first + i + 1) * weight, type);
        unrolled_for (int step = 0; step < LANE_BITS; step++) {
            regroup_all(values, held, step, false);
            butterflies(values, held, 1);
        }
        unrolled_for (int stage = 1; stage < __builtin_ctzl(held); stage++)
            butterflies(values, held, (size_t)1 << stage);
    }
    unrolled_for (int stage = __builtin_ctzl(held); stage < __builtin_ctzl(count); stage++)
        butterflies(out, count, (size_t)1 << stage);
}

/* Turns the Walsh-Hadamard coefficients of `blocks` blocks back into values, in place. */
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
        unrolled_for (size_t i = 0; i < held; i++) /* adding 0 turns -0 into +0 */
            values[i] = multiply_add(values[i], signs_of(span, first + i), splat(0));
    }
}

/* Reorders PAIRED values into the lane order in which bf16 is decoded. The caller can then round
 * and store them with store_block(), as if they were a sum of bf16 inputs. */
TEMPLATE void order_span(vfloat *values, size_t blocks, qc_type out_type) {
    unrolled_for (size_t i = 0; i < blocks * BLOCK_VECTORS; i += 2)
        if (decoded_order(QC_BF16, out_type) == IN_ORDER)
            put_in_order(&values[i], &values[i + 1], PAIRED);
}

#endif
