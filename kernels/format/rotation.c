#include "format/rotation.h"

#include "format/codec.h"

/* A tensor's last group may be short. It is then cut into pieces whose lengths are powers of two,
 * the longest first: 77 is 64 + 8 + 4 + 1. Returns log2 of the next piece's length. */
static int piece_exponent(size_t elements_left) {
    return 63 - __builtin_clzl(elements_left);
}

/* Returns the gain of a piece of 2^exponent elements, which is 1 for a group's first piece.
 * qc_rotate() divides each piece's coefficients by its gain, so that all pieces of the group get
 * coefficients of similar size and can share a scale. */
static float piece_gain(int exponent, size_t group_length) {
    return qc_power_of_two(piece_exponent(group_length) / 2 - exponent / 2);
}

static void add_and_subtract(float *values, size_t length, size_t distance) {
    for (float *low = values; low < values + length; low += 2 * distance) {
        for (size_t i = 0; i < distance; i++) {
            const float a = low[i], b = low[i + distance];
            low[i] = a + b;
            low[i + distance] = a - b;
        }
    }
}

void qc_rotate(float *values, size_t length) {
    for (size_t first = 0, size; first < length; first += size) {
        const int exponent = piece_exponent(length - first);
        size = (size_t)1 << exponent;
        const float weight = qc_power_of_two(-exponent) / piece_gain(exponent, length);
        for (size_t i = first; i < first + size; i++)
            values[i] *= qc_flips_sign(i) ? -weight : weight;
        for (size_t distance = 1; distance < size; distance *= 2)
            add_and_subtract(values + first, size, distance);
    }
}

float qc_shrinkage(const float *scales, int count) {
    for (int i = 0; i < count; i++)
        if (__builtin_fabsf(scales[i]) > QC_LARGEST_UNSHRUNK) return 0x1p-32f;
    return 1;
}

/* If `value` exceeds the type's range by less than the quantization `error`, returns the type's
 * largest finite value with the same sign. Otherwise returns `value`. */
static float saturate(double value, double error, qc_type type) {
    static const float largest[QC_FLOAT_TYPES] = {
        [QC_FP32] = 0x1.FFFFFEp127f, [QC_FP16] = 65504, [QC_BF16] = 0x1.FEp127f};
    const double excess = __builtin_fabs(value) - largest[type];
    if (excess > 0 && excess < error) return value < 0 ? -largest[type] : largest[type];
    return (float)value;
}

void qc_turn_back(float *sums, size_t length, const float *scales, int count, qc_type out_type) {
    double error = 0;
    for (int i = 0; i < count; i++)
        error += __builtin_fabs(scales[i]) * (double)length / 2;
    const double growth = 1 / qc_shrinkage(scales, count);

    for (size_t first = 0, size; first < length; first += size) {
        const int exponent = piece_exponent(length - first);
        size = (size_t)1 << exponent;
        for (size_t distance = size / 2; distance; distance /= 2)
            add_and_subtract(sums + first, size, distance);
        const double gain = piece_gain(exponent, length) * growth;
        for (size_t i = first; i < first + size; i++) /* adding 0 turns -0 into +0 */
            sums[i] = saturate(sums[i] * (qc_flips_sign(i) ? -gain : gain) + 0, error, out_type);
    }
}
