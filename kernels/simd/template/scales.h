/* Widens the scales of a sum's inputs to fp32, and checks that the fast loops can use them. A pt
 * scale is stored as fp32, and an mx scale as one byte, the exponent of a power of two. */
#ifndef QC_SIMD_TEMPLATE_SCALES_H
#define QC_SIMD_TEMPLATE_SCALES_H

#include "simd/template/sum.h"

/* A scale is called ordinary if its magnitude is from 2^-94 to 2^94, or if its group is all zeros.
 * No code times such a scale overflows or underflows, so the sum may take shortcuts, such as a
 * cheaper rounding to bf16. */
enum { LEAST_ORDINARY = (127 - 94) << 23, LARGEST_ORDINARY = (127 + 94) << 23 };

/* Loads the scales of the first `blocks` blocks into run->scales. Returns false if any scale is not
 * ordinary, in which case the sum needs a slower loop. */
typedef bool scales_fn(sum_run *run, size_t blocks);

TEMPLATE size_t groups_in(const sum_run *run, size_t blocks) {
    return ((blocks - 1) >> run->group_shift) + 1;
}

TEMPLATE const uint8_t *first_scale(const sum_run *run, int input, size_t scale_bytes) {
    return (const uint8_t *)run->inputs[input].scales +
           (run->first_block >> run->group_shift) * scale_bytes;
}

/* Widens stored scales to fp32, and multiplies them by 2^exponent. A nonzero stored scale whose
 * magnitude is outside 2^-94 to 2^94 makes its lane of `faults` negative. For such a scale, the
 * result is valid only if `exponent` is 0. */
TEMPLATE vfloat widen_scales(vint stored, qc_scale scale_mode, int exponent, vint *faults) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const vint magnitude = is_mx ? stored << 23 : stored & MAGNITUDE_BITS;
    *faults |= (LARGEST_ORDINARY - magnitude) | ((magnitude - LEAST_ORDINARY) & -magnitude);
    if (is_mx) return (vfloat)((vbits)(stored + exponent) << 23);
    /* Add to the exponent field, since multiplying a subnormal scale would be slow. */
    return (vfloat)((vbits)stored + (vbits)((magnitude > 0) & exponent * (1 << 23)));
}

TEMPLATE bool load_scales(sum_run *run, size_t groups, qc_scale scale_mode, int exponent) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const size_t bytes = is_mx ? 1 : sizeof(float);
    const int count = run->input_count;
    vint faults = {0};
    float *out = run->scales;
    for (int input = 0; input < count; input++, out += run_groups(count)) {
        const uint8_t *in = first_scale(run, input, bytes);
        for (size_t at = 0; run->prefetch_bytes && at < groups * bytes; at += QC_CACHE_LINE)
            __builtin_prefetch(in + groups * bytes + at);
        size_t i = 0;
        for (; i + LANES <= groups; i += LANES) {
            const vint stored = is_mx ? load_widened_bytes(in + i) : load_vector(in + i * bytes);
            const vfloat scales = widen_scales(stored, scale_mode, exponent, &faults);
            memcpy(out + i, &scales, sizeof scales);
        }
#ifdef MASKED_LOADS
        if (i == groups) continue;
        const vint rest = load_first_lanes(in + i * bytes, groups - i, bytes);
        const vfloat scales = widen_scales(rest, scale_mode, exponent, &faults);
        memcpy(out + i, &scales, sizeof scales);
#else
        for (; i < groups; i++) {
            const uint32_t stored = is_mx ? in[i] : qc_float_bits(qc_load_float(in, QC_FP32, i));
            out[i] = widen_scales(splat_int((int32_t)stored), scale_mode, exponent, &faults)[0];
        }
#endif
    }
    return !any_negative(faults);
}

/* Says whether every group with the least mx scale, 2^-127, holds only zeros. mx has no scale of
 * zero, so groups of zeros get 2^-127. The fast loops can take that scale only for such groups. */
static bool least_scales_hold_zeros(qc_source input, size_t groups, size_t group_bytes,
                                    size_t bytes, qc_type type) {
    const uint64_t sign_bits = qc_is_nibble(type) ? 0x8888888888888888 : 0x8080808080808080;
    /* Ignore the sign bits of e4m3, e5m2 and e2m1, in which a zero may be -0. */
    const uint64_t ignored = qc_is_minifloat(type) ? sign_bits : 0;
    const uint8_t *data = input.data, *scales = input.scales, *least;
    uint64_t seen = 0, codes;
    for (size_t i = 0; (least = memchr(scales + i, 0, groups - i));) {
        const size_t first = (size_t)(least - scales);
        for (i = first; i < groups && !scales[i];)
            i++;
        const size_t end = qc_min(i * group_bytes, bytes);
        for (size_t at = first * group_bytes; at < end; at += sizeof codes) {
            memcpy(&codes, data + at, sizeof codes);
            seen |= codes;
        }
        if (seen & ~ignored) return false;
    }
    return true;
}

/* Packs two inputs' mx scales into `first`, as two bf16 in each float. The scale from `first` takes
 * the high half. */
TEMPLATE void pair_scales(float *first, const float *second, size_t groups) {
    for (size_t i = 0; i < groups; i += LANES) {
        const vint both = load_vector(first + i) | (vint)((vbits)load_vector(second + i) >> 16);
        memcpy(first + i, &both, sizeof both);
    }
}

TEMPLATE void store_lanes(float *out, vint lanes) {
    memcpy(out, &lanes, sizeof lanes);
}

/* Prepares for summing e2m1 as 16-bit integers. Fills four tables at these offsets in `scales`,
 * each with one entry per group:
 *
 *   WEIGHTS      each input's multiplier: 64 for the largest scale, 32 for half of it, and so on
 *   HIGH_HALVES  the 16 bits that are put above an integer sum to make it a float
 *   ZEROS        the float that codes of zero would give, which is subtracted to get the real sum
 *   ARE_CLOSE    nonzero if the scales are within a factor of 64, as this method requires
 */
TEMPLATE void weigh_scales(float *scales, int count, size_t groups) {
    for (const float *const end = scales + groups; scales < end; scales += LANES) {
        vint largest = splat_int(LEAST_ORDINARY), are_far = {0}, all = {0};
        for (int i = 0; i < count; i++)
            largest = max_int(largest, load_vector(scales + (size_t)i * LONG_RUN_GROUPS));
        for (int i = 0; i < count; i += 2) {
            vint both = {0};
            unrolled_for (int j = 0; j < 2; j++) {
                if (i + j == count) break;
                const vint own = load_vector(scales + (size_t)(i + j) * LONG_RUN_GROUPS);
                const vint weights = splat_int(64) >> min_int((largest - own) >> 23, splat_int(7));
                /* A weight of 0 means that the scale is too small for this method. The exception is
                 * a group of zeros, whose scale was loaded as 0. */
                are_far |= (weights == 0) & own;
                both |= weights << 8 * j;
                all += weights;
            }
            store_lanes(scales + WEIGHTS + (size_t)i / 2 * LONG_RUN_GROUPS, both | both << 16);
        }
        const vint base = largest + ((23 - 7) << 23);
        store_lanes(scales + HIGH_HALVES, base | base >> 16);
        store_lanes(scales + ZEROS, base + (all << 3) + (all << 2));
        store_lanes(scales + ARE_CLOSE, are_far == 0);
    }
}

/* The fast path for loading mx scales. Returns false unless the scales fill whole vectors and are
 * all from 2^-94 to 2^94. */
TEMPLATE bool load_usual_scales(sum_run *run, size_t groups, sum_kind kind) {
    enum { FIRST_UNUSUAL = (LARGEST_ORDINARY >> 23) + 1, UNUSUAL = 256 - 2 * 94 - 1 };
    const int count = run->input_count;
    if (groups % VECTOR_BYTES) return false;
    for (int input = 0; input < count; input += 1 + adds_pairs(kind)) {
        const uint8_t *in = first_scale(run, input, 1);
        const bool is_pair = adds_pairs(kind) && input + 1 < count;
        const uint8_t *partner = is_pair ? first_scale(run, input + 1, 1) : in;
        float *out = run->scales + (size_t)input * run_groups(count);
        for (size_t first = 0; first < groups; first += VECTOR_BYTES) {
            if (run->prefetch_bytes) {
                __builtin_prefetch(in + groups + first);
                __builtin_prefetch(partner + groups + first);
            }
            if (any_within((voctets)load_vector(in + first), FIRST_UNUSUAL, UNUSUAL) ||
                any_within((voctets)load_vector(partner + first), FIRST_UNUSUAL, UNUSUAL))
                return false;
            unrolled_for (size_t i = first; i < first + VECTOR_BYTES; i += LANES) {
                const vint scales = (load_widened_bytes(in + i) + scale_exponent(kind)) << 23;
                store_lanes(out + i,
                            is_pair ? scales | load_widened_bytes(partner + i) << 7 : scales);
            }
        }
    }
    return true;
}

/* The general path for loading pt or mx scales. Returns whether they are all ordinary. */
TEMPLATE bool load_any_scales(sum_run *run, size_t blocks, qc_scale scale_mode, sum_kind kind) {
    const size_t groups = groups_in(run, blocks), bytes = block_bytes(kind.type);
    const int count = run->input_count;
    bool ordinary = load_scales(run, groups, scale_mode, scale_exponent(kind));
    for (int i = 0; ordinary && scale_mode == QC_SCALE_MX && i < count; i++) {
        const qc_source input = {(const uint8_t *)run->inputs[i].data + run->first_block * bytes,
                                 first_scale(run, i, 1)};
        ordinary = least_scales_hold_zeros(input, groups, bytes << run->group_shift, blocks * bytes,
                                           kind.type);
    }
    for (size_t i = 1, stride = run_groups(count); adds_pairs(kind) && i < (size_t)count; i += 2)
        pair_scales(run->scales + (i - 1) * stride, run->scales + i * stride, groups);
    return ordinary;
}

TEMPLATE bool load_ordinary_scales(sum_run *run, size_t blocks, qc_type type, qc_scale scale_mode) {
    const sum_kind kind = {type, .arithmetic = ordinary_arithmetic(type, scale_mode)};
    const size_t groups = groups_in(run, blocks);
    if (!(scale_mode == QC_SCALE_MX && load_usual_scales(run, groups, kind)) &&
        !load_any_scales(run, blocks, scale_mode, kind))
        return false;
    if (!adds_integers(kind) || run->input_count == 1) return true;
    if (run->input_count == 2)
        weigh_scales(run->scales, 2, groups);
    else if (run->input_count <= MOST_UNROLLED_INPUTS)
        weigh_scales(run->scales, run->input_count, groups);
    return true;
}

#endif
