/* The quantizer's first pass: finds the largest magnitude (amax) of each group. A block is 32
 * elements.
 *
 * Magnitudes are compared as integers of the input's width. Infinity then sorts above every number,
 * and NaN above infinity. A floating-point maximum could drop a NaN. */
#ifndef QC_SIMD_TEMPLATE_AMAX_H
#define QC_SIMD_TEMPLATE_AMAX_H

#include "simd/template/encode.h"

typedef void measure_fn(group_batch *batch, const uint8_t *in, size_t group_blocks);

TEMPLATE vint larger(vint a, vint b, qc_type type) {
    return type == QC_FP32 ? max_int(a, b) : max_halves(a, b);
}

TEMPLATE vint block_maxima(const uint8_t *in, qc_type type) {
    const int32_t mask = type == QC_FP32 ? MAGNITUDE_BITS : 0x7FFF7FFF;
    vint maxima = load_vector(in) & mask;
    unrolled_for (size_t at = VECTOR_BYTES; at < block_bytes(type); at += VECTOR_BYTES)
        maxima = larger(maxima, load_vector(in + at) & mask, type);
    return maxima;
}

/* Widens fp16 magnitudes to fp32 bits. Every fp16 that is not finite becomes infinity. */
TEMPLATE vint widen_fp16_magnitudes(vint halves) {
    const vint subnormal = (vint)(__builtin_convertvector(halves, vfloat) * 0x1p-24f);
    const vint finite =
        select_lanes(halves < 0x400, subnormal, (halves << 13) + ((127 - 15) << 23));
    return select_lanes(halves < 0x7C00, finite, splat_int(EXPONENT_BITS));
}

/* Returns a vector whose lane i is the maximum of group_maxima[i], as fp32 bits. Each round merges
 * the vectors in pairs, so the whole reduction takes about three instructions per group. */
TEMPLATE vint amax_of_each(const vint group_maxima[LANES], qc_type type) {
    vint maxima[LANES];
    unrolled_for (int i = 0; i < LANES; i++)
        maxima[i] = group_maxima[i];
    unrolled_for (int level = 0; level < __builtin_ctz(LANES); level++) {
        unrolled_for (int i = 0; i < LANES >> level; i += 2) {
            deinterleave(&maxima[i], &maxima[i + 1], level);
            maxima[i / 2] = larger(maxima[i], maxima[i + 1], type);
        }
    }
    if (type == QC_FP32) return maxima[0];
    const vint halves = max_int(maxima[0] & 0xFFFF, maxima[0] >> 16);
    return type == QC_BF16 ? halves << 16 : widen_fp16_magnitudes(halves);
}

TEMPLATE void find_maxima(vint *maxima, const uint8_t *in, size_t groups, size_t group_blocks,
                          qc_type type) {
    const size_t bytes = block_bytes(type);
    for (size_t group = 0; group < groups; group++, in += group_blocks * bytes) {
        vint so_far = block_maxima(in, type);
#pragma GCC unroll 4
        for (size_t block = 1; block < group_blocks; block++)
            so_far = larger(so_far, block_maxima(in + block * bytes, type), type);
        maxima[group] = so_far;
    }
}

/* Returns the largest magnitudes of LANES groups of one block each. The partial maxima stay in
 * registers, because for such small groups storing them would take much of the time. */
TEMPLATE vint amax_of_blocks(const uint8_t *in, qc_type type) {
    vint maxima[LANES];
    unrolled_for (size_t i = 0; i < LANES; i++)
        maxima[i] = block_maxima(in + i * block_bytes(type), type);
    return amax_of_each(maxima, type);
}

TEMPLATE void measure_groups(group_batch *batch, const uint8_t *in, size_t group_blocks,
                             qc_type type) {
    const size_t groups = batch->groups;
    if (group_blocks == 1 && groups == BATCH_GROUPS) {
        for (size_t i = 0; i < BLOCK_VECTORS; i++)
            batch->amax[i] = amax_of_blocks(in + i * LANES * block_bytes(type), type);
        return;
    }
    vint maxima[BATCH_GROUPS];
    if (groups % LANES) {
        unrolled_for (size_t i = 0; i < LANES; i++)
            maxima[groups / LANES * LANES + i] = splat_int(0);
    }
    switch (group_blocks) {
    case 1: find_maxima(maxima, in, groups, 1, type); break;
    case 2: find_maxima(maxima, in, groups, 2, type); break;
    case 4: find_maxima(maxima, in, groups, 4, type); break;
    default: find_maxima(maxima, in, groups, group_blocks, type); break;
    }
    for (size_t i = 0; i * LANES < groups; i++)
        batch->amax[i] = amax_of_each(maxima + i * LANES, type);
}

#define DEFINE_MEASURE(name, type)                                                                 \
    __attribute__((noinline)) static void name(group_batch *batch, const uint8_t *in,              \
                                               size_t group_blocks) {                              \
        measure_groups(batch, in, group_blocks, type);                                             \
    }

#endif
