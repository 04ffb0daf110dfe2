/* Quantizes bf16 with mx scales in 16-bit lanes (words), which fit twice as many elements in a
 * vector as fp32 lanes do. A binade is the range from one power of two to the next.
 *
 * An mx scale is a power of two, so scaling just subtracts an offset from the bf16's bits. The
 * offset is chosen so that the code type's least normal value ends up with an exponent field of 1.
 * The code is then the top bits of the difference, rounded. Only subnormal codes need more work. */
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

/* Returns 255 minus the largest code. With this bias added, the saturating conversion to bytes also
 * clips values that are too large for the type. */
TEMPLATE int code_bias(qc_type type) {
    const int largest = (int)(qc_float_bits(qc_largest_code_value(type)) >> 16);
    return 255 - ((largest - (126 + qc_types[type].least_exponent) * BINADE) >> dropped_bits(type));
}

/* Returns the constant that is added to a scaled magnitude so that the shift which follows rounds
 * it. Except for e2m1, the constant includes code_bias(). */
TEMPLATE int rounding_addend(qc_type type) {
    if (type == QC_E2M1) return -1;
    return (code_bias(type) << dropped_bits(type)) + (1 << (dropped_bits(type) - 1)) - 1;
}

/* Returns the offsets to subtract from the magnitudes of groups with these mx scales. Each offset
 * fills both halves of its lane. If a scale is so small that a subnormal input would get a nonzero
 * code, its offset is valid only for a group of zeros. */
TEMPLATE vint offsets_for(vint scales, qc_type type) {
    const int least_exponent = qc_types[type].least_exponent;
    const vint least = splat_int(qc_types[type].mantissa_bits - least_exponent + 2);
    const vint offsets =
        (max_int(scales, least) + (least_exponent - 1)) * BINADE - rounding_addend(type);
    return (offsets & 0xFFFF) | (vint)((vbits)offsets << 16);
}

/* Prepares `words` for a right shift by `shift` that rounds ties to even. The lowest bit that the
 * shift will keep is ORed into bit 0. Adding just under a half then rounds a tie up only if that
 * bit is 1. The bit is read from `same_bits`, which equals `words` except perhaps in its sign. */
TEMPLATE vwords mark_odd(vwords words, vwords same_bits, int shift) {
    return words | (vwords)((vbits)same_bits >> shift & 0x00010001);
}

/* Returns the scaled magnitudes of `values`, plus rounding_addend(). Subtracting `offsets`, from
 * offsets_for(), does both the scaling and the addition. */
TEMPLATE vwords scale_words(vwords values, int32_t offsets, qc_type type) {
    return mark_odd(values & 0x7FFF, values, dropped_bits(type)) - (vwords)splat_int(offsets);
}

/* Encodes the values whose codes are subnormal. Shifted right by 8, each result is the rounded
 * code, or 0 for any other value. `factors` aligns the significand, by multiplying it by a power of
 * two for each binade. */
TEMPLATE vwords scale_subnormals(vwords values, int32_t offsets, qc_type type) {
    const int bits = qc_types[type].mantissa_bits;
    const uint8_t factors[16] = {0, 1, 2, 4, bits == 3 ? 8 : 0};
    const vwords least =
        (vwords)splat_int(offsets) + (int16_t)(rounding_addend(type) - (bits + 1) * BINADE);
    const vint binades = (vint)(((values & 0x7FFF) - least) >> 7);
    const vint index = min_halves(max_halves(binades, splat_int(0)), splat_int(0x000F000F));
    const vwords fine = ((values & 0x7F) | 0x80) * (vwords)look_up_octets(factors, (voctets)index);
    return mark_odd(fine, fine, 8) + 127;
}

/* e2m1 has so few codes that a table can do the rounding. `steps` counts quarters of a binade up
 * from 0.5. The table gives the code minus 1, or 0 for a negative index. The comparison adds the 1
 * for every magnitude above 0.25, since those do not round to zero. */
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
    const voctets biased = narrow(scaled[0], scaled[1], dropped_bits(type), false);
    voctets codes = octets_down_to_zero(biased, bias);
    /* The shift gives too small a code where the code is subnormal, so redo any such values. */
    if (__builtin_expect(any_within(biased, bias - (bits << bits), (bits + 1) << bits), 0))
        codes = max_octets(codes, narrow(scale_subnormals(values[0], offsets[0], type),
                                         scale_subnormals(values[1], offsets[1], type), 8, false));
    return codes | (narrow_signs(values[0], values[1]) & 0x80);
}

/* Encodes NARROWED_BLOCKS (1 or 2) blocks of 32 elements. `first` and `last` are the offsets, from
 * offsets_for(), of the first and last block. A second block is read from `in + stride`. */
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
