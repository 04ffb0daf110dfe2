/* Sums tiny products without making subnormals, which Intel cores multiply in microcode. The scales
 * are lifted, that is multiplied by 2^LIFT; products are rounded as they would be without that; and
 * the sum is lowered again at the end. */
#ifndef QC_SIMD_TEMPLATE_LIFT_H
#define QC_SIMD_TEMPLATE_LIFT_H

#include "simd/primitives.h"

enum {
    LIFT = 64,
    LEAST_NORMAL = 1 << 23,
    LIFTED_LEAST_NORMAL = LEAST_NORMAL + (LIFT << 23),
    LARGEST_LIFTABLE = (127 + 32) << 23, /* with scales up to this, no lifted sum overflows */
};

/* Multiplies finite floats by 2^exponent, which must make them normal or leave them zero. */
TEMPLATE vint lift(vint bits, int exponent) {
    const vint magnitude = bits & MAGNITUDE_BITS;
    const vfloat subnormal =
        __builtin_convertvector(magnitude, vfloat) * qc_power_of_two(exponent - 149);
    return select_lanes(magnitude < LEAST_NORMAL, (vint)subnormal | (bits & INT32_MIN),
                        bits + (exponent << 23));
}

/* Returns value * scale, for a scale that was multiplied by 2^LIFT. A product that would have been
 * subnormal is rounded like one, by adding the least normal times 2^LIFT and taking it off. */
TEMPLATE vfloat lifted_product(vfloat value, vfloat scale) {
    const vint product = (vint)(value * scale);
    const vint is_subnormal = (product & MAGNITUDE_BITS) < LIFTED_LEAST_NORMAL;
    const vfloat bias = (vfloat)(((product & INT32_MIN) | LIFTED_LEAST_NORMAL) & is_subnormal);
    return multiply_add(value, scale, bias) - bias;
}

/* Divides a sum of lifted products by 2^LIFT, exactly. The magnitude is lowered both as a normal
 * and as a subnormal, and whichever does not apply comes out as the least normal. */
TEMPLATE vfloat lower(vfloat sum) {
    const vint magnitude = (vint)sum & MAGNITUDE_BITS, least = splat_int(LIFTED_LEAST_NORMAL);
    const vint normal = (vint)((vfloat)max_int(magnitude, least) * qc_power_of_two(-LIFT));
    const vint subnormal = (vint)((vfloat)min_int(magnitude, least) + (vfloat)least) - least;
    return (vfloat)((normal - LEAST_NORMAL + subnormal) | ((vint)sum & INT32_MIN));
}

#endif
