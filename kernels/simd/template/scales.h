/* The scales of a run, widened to fp32 and checked on the way. */
#ifndef QC_SIMD_TEMPLATE_SCALES_H
#define QC_SIMD_TEMPLATE_SCALES_H

#include "simd/template/sum.h"

/* A scale is ordinary from 2^-94 to 2^94, or if it is zero. No product then overflows or
 * underflows, and the sums of a type that has no infinity are MODERATE. */
enum { LEAST_ORDINARY = (127 - 94) << 23, LARGEST_ORDINARY = (127 + 94) << 23 };

/* Gives the scales times 2^exponent, and makes a lane of `faults` negative unless it is ordinary.
 */
TEMPLATE vfloat widen_scales(vint stored, qc_scale scale_mode, int exponent, vint *faults) {
    if (scale_mode == QC_SCALE_MX) {
        const vint bits = stored << 23;
        *faults |= (LARGEST_ORDINARY - bits) | (bits - LEAST_ORDINARY);
        return (vfloat)((vbits)(stored + exponent) << 23);
    }
    const vint magnitude = stored & MAGNITUDE_BITS;
    *faults |= (LARGEST_ORDINARY - magnitude) | ((magnitude - LEAST_ORDINARY) & -magnitude);
    return (vfloat)stored * power_of_two(exponent);
}

TEMPLATE bool load_scales_as(sum_run *run, size_t groups, qc_scale scale_mode, int exponent) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const size_t bytes = is_mx ? 1 : sizeof(float);
    const size_t offset = (run->first_block >> run->group_shift) * bytes;
    const int count = run->input_count;
    vint faults = {0};
    float *out = run->scales;
    for (int input = 0; input < count; input++, out += run_groups(count)) {
        const uint8_t *in = (const uint8_t *)run->inputs[input].scales + offset;
        for (size_t at = 0; run->prefetching && at < groups * bytes; at += QC_CACHE_LINE)
            __builtin_prefetch(in + groups * bytes + at);
        size_t i = 0;
        for (; i + LANES <= groups; i += LANES) {
            const vint stored = is_mx ? load_widened_bytes(in + i) : load_vector(in + i * bytes);
            const vfloat scales = widen_scales(stored, scale_mode, exponent, &faults);
            memcpy(out + i, &scales, sizeof scales);
        }
        for (; i < groups; i++) {
            const uint32_t stored = is_mx ? in[i] : qc_float_bits(qc_load_float(in, QC_FP32, i));
            out[i] = widen_scales(splat_int((int32_t)stored), scale_mode, exponent, &faults)[0];
        }
    }
    return !any_negative(faults);
}

/* False unless all are ordinary. */
static bool load_ordinary_scales(sum_run *run, size_t groups, qc_scale scale_mode, int exponent) {
    if (scale_mode == QC_SCALE_MX) return load_scales_as(run, groups, QC_SCALE_MX, exponent);
    return load_scales_as(run, groups, QC_SCALE_PT, exponent);
}

static void load_literal_scales(sum_run *run, size_t groups, qc_scale scale_mode) {
    load_ordinary_scales(run, groups, scale_mode, 0);
    if (scale_mode == QC_SCALE_PT) return;
    /* Code 0 is the subnormal with the top mantissa bit, which also makes a NaN of code 255. */
    for (size_t input = 0; input < (size_t)run->input_count; input++) {
        float *scales = run->scales + input * run_groups(run->input_count);
        for (size_t i = 0; i < groups; i += LANES) {
            vint bits = load_vector(scales + i);
            bits |= ((bits == 0) | (bits == EXPONENT_BITS)) & 1 << 22;
            memcpy(scales + i, &bits, sizeof bits);
        }
    }
}

#endif
