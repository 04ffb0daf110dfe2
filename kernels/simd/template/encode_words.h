/* Encodes bf16 with mx scales in 16-bit lanes, of which a vector has twice as many.
 *
 * Such a scale is a power of two, so scaling is a subtraction from the exponent. If that leaves the
 * exponent 1 for the type's least normal, the code is the top bits of the difference, rounded. Only
 * the type's subnormals need more. */
#ifndef QC_SIMD_TEMPLATE_ENCODE_WORDS_H
#define QC_SIMD_TEMPLATE_ENCODE_WORDS_H

#include "simd/template/copy.h"

enum { BINADE = 1 << 7 }; /* what doubling adds to the bits of a bf16 */

TEMPLATE bool encodes_words(qc_scale scale_mode, qc_type in_type) {
    return scale_mode == QC_SCALE_MX && in_type == QC_BF16;
}

TEMPLATE int dropped_bits(qc_type type) {
    return 7 - qc_types[type].mantissa_bits;
}

/* Returns what lifts the largest code to 255, so that narrowing to bytes clips a larger one. */
TEMPLATE int code_bias(qc_type type) {
    const int largest = (int)(qc_float_bits(qc_largest_code_value(type)) >> 16);
    return 255 - ((largest - (126 + qc_types[type].least_exponent) * BINADE) >> dropped_bits(type));
}

/* Returns what is added to a scaled magnitude before it is shifted. */
TEMPLATE int rounding_addend(qc_type type) {
    if (type == QC_E2M1) return -1;
    return (code_bias(type) << dropped_bits(type)) + (1 << (dropped_bits(type) - 1)) - 1;
}

/* Returns what to subtract from the magnitudes of groups with these stored scales, in both halves
 * of each lane. It does not suit a tiny group (see encode.h), but it does suit one of zeros. */
TEMPLATE vint offsets_for(vint scales, qc_type type) {
    const int least_exponent = qc_types[type].least_exponent;
    const vint least = splat_int(qc_types[type].mantissa_bits - least_exponent + 2);
    const vint offsets =
        (max_int(scales, least) + (least_exponent - 1)) * BINADE - rounding_addend(type);
    return (offsets & 0xFFFF) | (vint)((vbits)offsets << 16);
}

/* Returns scaled magnitudes plus rounding_addend(). Copying the code's last bit to the bottom makes
 * a tie go up just where that is odd. */
TEMPLATE vwords scale_words(vwords values, int32_t offsets, qc_type type) {
    const vint is_odd = (vint)((vbits)values >> dropped_bits(type)) & 0x00010001;
    return (vwords)(((vint)values & 0x7FFF7FFF) | is_odd) - (vwords)splat_int(offsets);
}

/* Mends what scale_words() gave for the values that become subnormal. Going down, each binade has
 * half the slope of the last, so the right code is the highest of a few straight lines. */
TEMPLATE vwords mend_subnormals(vwords scaled, vwords values, int32_t offsets, qc_type type) {
    const int binades = qc_types[type].mantissa_bits + 1;
    const vwords exact =
        (values & 0x7FFF) - (vwords)splat_int(offsets) - (int16_t)rounding_addend(type);
    const vwords capped = exact - (vwords)max_halves((vint)(exact - BINADE), splat_int(0));
    const vwords low =
        (vwords)max_halves((vint)capped, (vint)((vwords){0} - (int16_t)(binades * BINADE)));
    vwords fine = {0}; /* in 256ths of a code */
    unrolled_for (int down = 0; down <= binades; down++)
        fine = (vwords)max_halves((vint)fine,
                                  (vint)((low + (int16_t)(down * BINADE)) << (binades - down)));
    const vwords codes = (fine + 127 + (fine >> 8 & 1)) >> 8;
    return (vwords)max_halves((vint)scaled,
                              (vint)((codes + (int16_t)code_bias(type)) << dropped_bits(type)));
}

/* e2m1 has so few codes that a table can round them, from steps of a quarter binade. Its one
 * subnormal starts four steps below zero, where the table gives 0. */
TEMPLATE voctets e2m1_codes(const vwords scaled[2], const vwords values[2]) {
    static const uint8_t above_one[16] = {0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 6};
    typedef int8_t vsigned __attribute__((vector_size(VECTOR_BYTES)));
    const voctets steps = narrow(scaled[0], scaled[1], 5, true);
    const voctets signs = (voctets)((vbits)narrow_signs(values[0], values[1]) >> 4) & 0x08;
    return (look_up_octets(above_one, steps) - (voctets)((vsigned)steps > -5)) | signs;
}

/* Returns the codes of two vectors of bf16, whose groups have these offsets. */
TEMPLATE voctets codes_of_words(const vwords values[2], const int32_t offsets[2], qc_type type) {
    vwords scaled[2];
    unrolled_for (int i = 0; i < 2; i++)
        scaled[i] = scale_words(values[i], offsets[i], type);
    if (type == QC_E2M1) return e2m1_codes(scaled, values);

    const int bits = qc_types[type].mantissa_bits, bias = code_bias(type);
    voctets codes = narrow(scaled[0], scaled[1], dropped_bits(type), false);
    if (__builtin_expect(any_within(codes, bias - (bits << bits), (bits + 1) << bits), 0)) {
        unrolled_for (int i = 0; i < 2; i++)
            scaled[i] = mend_subnormals(scaled[i], values[i], offsets[i], type);
        codes = narrow(scaled[0], scaled[1], dropped_bits(type), false);
    }
    return octets_down_to_zero(codes, bias) | (narrow_signs(values[0], values[1]) & 0x80);
}

/* Encodes NARROWED_BLOCKS blocks. The first and the last have the given offsets, and start `stride`
 * bytes apart. */
TEMPLATE void encode_words(uint8_t *out, const uint8_t *in, size_t stride, int32_t first,
                           int32_t last, store_mode mode, qc_type type) {
    voctets codes[BYTE_VECTORS];
    unrolled_for (size_t i = 0; i < BYTE_VECTORS; i++, in += (size_t)2 * VECTOR_BYTES) {
        vwords values[2] = {
            (vwords)load_vector(in),
            (vwords)load_vector(in + (NARROWED_BLOCKS > 1 ? stride : VECTOR_BYTES))};
        codes[i] = codes_of_words(values, (int32_t[]){first, last}, type);
    }
    store_narrowed(out, codes, qc_is_nibble(type), mode);
}

#endif
