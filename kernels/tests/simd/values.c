#include "values.h"

#include <math.h>

#include "format/codec.h"
#include "platform/random.h"

void fill_bytes(uint64_t *random, void *out, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 8) {
        const uint64_t bits = qc_random_next(random);
        memcpy((uint8_t *)out + at, &bits, bytes - at < 8 ? bytes - at : 8);
    }
}

static float random_value(uint64_t *random, qc_type type, flavour kind) {
    const uint64_t bits = qc_random_next(random);
    if (kind == SIGNED_ZEROS) return bits % 8 ? -0.0f : 0.0f;
    const uint32_t spread = bits >> 32 & 7, reach = type == QC_FP16 ? 15 : 127;
    uint32_t exponent = 123 + spread;
    if (kind == TINY) exponent = (type == QC_FP16 ? 101 : 0) + spread * spread / 2;
    if (kind == HUGE_VALUES) exponent = 127 + reach - spread * spread / 2;
    /* Short mantissas make ties common. */
    const uint32_t mantissa_mask = bits >> 40 & 1 ? 0x7FFFFF : 0x7C0000;
    return qc_bits_float(((uint32_t)bits & (0x80000000 | mantissa_mask)) | exponent << 23);
}

void fill_floats(uint64_t *random, void *out, qc_type type, size_t elements, flavour kind) {
    const size_t width = qc_float_bytes(type);
    if (kind == ANY_BITS) {
        fill_bytes(random, out, elements * width);
        return;
    }
    for (size_t i = 0; i < elements; i++)
        qc_store_float(out, type, i, random_value(random, type, kind));
    if (kind != SPIKED || !elements) return;

    /* NaNs with every payload bit set are the ones that rounding can carry out of. */
    static const uint32_t long_nans[] = {0x7FFFFFFF, 0xFFFFFFFF};
    uint8_t *spike = (uint8_t *)out + qc_random_below(random, elements) * width;
    const size_t choice = qc_random_below(random, 4);
    if (choice < 2) memcpy(spike, (const uint8_t *)&long_nans[choice] + 4 - width, width);
    if (choice == 2) qc_store_float(spike, type, 0, -INFINITY);
    if (choice == 3) fill_bytes(random, spike, width);
}

static void fill_codes(uint64_t *random, uint8_t *codes, size_t bytes, qc_type type, flavour kind) {
    fill_bytes(random, codes, bytes);
    if (kind == ANY_BITS || kind == SPIKED) return;
    const uint8_t negative_zero = qc_is_nibble(type) ? 0x88 : qc_encode(type, -0.0);
    for (size_t i = 0; i < bytes; i++)
        if (kind == SIGNED_ZEROS ? codes[i] % 8 : !isfinite(qc_decode(type, codes[i])))
            codes[i] = negative_zero;
}

/* Integers are often at their limits, and an fp64 is an fp32 of that flavour, often with more bits.
 */
static void fill_wide(uint64_t *random, void *out, qc_type type, size_t elements, flavour kind) {
    static const int64_t edges[] = {0, 1, -1, -7, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    static const uint64_t fp64_edges[] = {1, 0x7FF0000000000000, 0x7FF0000000000001,
                                          0x7FFFFFFFFFFFFFFF, 0x7FEFFFFFFFFFFFFF};
    fill_bytes(random, out, qc_type_bytes(type, elements));
    for (size_t i = 0; kind != ANY_BITS && i < elements; i++) {
        const uint64_t bits = qc_random_next(random);
        if (qc_is_integer(type)) {
            if (bits & 8) qc_store_integer(out, type, i, edges[bits % 8]);
        } else if (kind == SPIKED && bits % 4 == 0) {
            qc_store_integer(out, QC_INT64, i,
                             (int64_t)(fp64_edges[bits % 5] | (bits & 1ull << 63)));
        } else {
            qc_store_real(out, type, i, random_value(random, QC_FP32, kind) / (bits & 8 ? 3.0 : 1));
        }
    }
}

void fill_input(uint64_t *random, void *data, void *scales, qc_encoding encoding, size_t elements,
                uint32_t group, flavour kind) {
    const qc_encoding_info *info = &qc_encodings[encoding];
    if (!info->scale_bytes) {
        (qc_is_float(info->type) ? fill_floats : fill_wide)(random, data, info->type, elements,
                                                            kind);
        return;
    }
    fill_codes(random, data, qc_data_bytes(encoding, elements), info->type, kind);
    const size_t groups = (elements + group - 1) / group;
    const flavour scale_kind = kind == SIGNED_ZEROS && qc_random_below(random, 2) ? ORDINARY : kind;
    fill_floats(random, scales, QC_FP32, groups, scale_kind);
    for (size_t i = 0; info->scale == QC_SCALE_MX && i < groups; i++)
        ((uint8_t *)scales)[i] = (uint8_t)(qc_float_bits(qc_load_float(scales, QC_FP32, i)) >> 23);
}
