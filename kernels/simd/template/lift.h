/* Sums tiny products without making subnormals, which Intel cores multiply slowly, in microcode.
 * The scales are first "lifted": multiplied by 2^LIFT. Each product is rounded just as the unlifted
 * product would be. The finished sum is then "lowered": divided by 2^LIFT. */
#ifndef QC_SIMD_TEMPLATE_LIFT_H
#define QC_SIMD_TEMPLATE_LIFT_H

#include "simd/primitives.h"

enum {
    LIFT = 64,
    LEAST_NORMAL = 1 << 23,
    LIFTED_LEAST_NORMAL = LEAST_NORMAL + (LIFT << 23),
    LARGEST_LIFTABLE = (127 + 32) << 23, /* with scales up to this, no lifted sum overflows */
};

/* Multiplies finite floats, given as bits, by 2^exponent. The exponent must be large enough to make
 * every subnormal normal. */
TEMPLATE vint lift(vint bits, int exponent) {
    const vint magnitude = bits & MAGNITUDE_BITS;
    const vfloat subnormal =
        __builtin_convertvector(magnitude, vfloat) * qc_power_of_two(exponent - 149);
    return select_lanes(magnitude < LEAST_NORMAL, (vint)subnormal | (bits & INT32_MIN),
                        bits + (exponent << 23));
}

/* Returns value * scale, for a lifted scale. If the unlifted product would be subnormal, the result
 * is rounded to a subnormal's precision, by adding and then subtracting LIFTED_LEAST_NORMAL. */
TEMPLATE vfloat lifted_product(vfloat value, vfloat scale) {
    const vint product = (vint)(value * scale);
    const vint is_subnormal = (product & MAGNITUDE_BITS) < LIFTED_LEAST_NORMAL;
    const vfloat bias = (vfloat)(((product & INT32_MIN) | LIFTED_LEAST_NORMAL) & is_subnormal);
    return multiply_add(value, scale, bias) - bias;
}

/* Divides a sum of lifted products by 2^LIFT, exactly. It computes both a normal and a subnormal
 * result. Clamping makes the one that does not apply equal LEAST_NORMAL, so the answer's bits are
 * the sum of the two minus LEAST_NORMAL. */
TEMPLATE vfloat lower(vfloat sum) {
    const vint magnitude = (vint)sum & MAGNITUDE_BITS, least = splat_int(LIFTED_LEAST_NORMAL);
    const vint normal = (vint)((vfloat)max_int(magnitude, least) * qc_power_of_two(-LIFT));
    const vint subnormal = (vint)((vfloat)min_int(magnitude, least) + (vfloat)least) - least;
    return (vfloat)((normal - LEAST_NORMAL + subnormal) | ((vint)sum & INT32_MIN));
}

#endif
