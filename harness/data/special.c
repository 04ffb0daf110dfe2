/* Makes inputs with the values that ordinary data lacks: rounding ties, zeros, subnormals, the
 * largest numbers, infinities, NaNs and every code. */
#include "data/inputs.h"

#include <float.h>
#include <math.h>

#include "format/codec.h"
#include "platform/random.h"

/* Each group draws its values from the first n of this list, for a random n. Infinity and NaN come
 * late so that most groups lack them: one NaN would spoil its group's scale and leave the other
 * values untested. The list has rounding ties for bf16, fp16 and int8. A group whose largest value
 * is 127 gets an int8 scale of 1, so that 0.5, 1.5 and 2.5 are ties. */
static const float specials[] = {
    0,   FLT_TRUE_MIN, 0x1p-133f,  FLT_MIN,   0x1p-111f, 0x1p-25f, 0x1p-24f, 0x1p-14f,    0.5f,
    1,   0x1.002p0f,   0x1.006p0f, 0x1.01p0f, 0x1.03p0f, 1.5f,     2.5f,     6,           127,
    448, 57344,        65504,      65520,     0x1p100f,  INFINITY, NAN,      0x1.fep127f, FLT_MAX,
};

enum { OVERFLOWING_SPECIALS = 2 };

static size_t below(uint64_t *random, size_t bound) {
    return (size_t)(qc_random_unit(random) * (double)bound);
}

static void fill_floats(const operands *o, uint64_t *random, size_t allowed, tensor to) {
    const qc_type type = qc_encodings[o->input].type;
    for (size_t i = 0, bound = 0; i < o->elements; i++) {
        if (i % o->group == 0) bound = 1 + below(random, allowed);
        const float value = specials[below(random, bound)];
        qc_store_float(to.data, type, i, below(random, 2) ? value : -value);
        /* Set every mantissa bit of a NaN. A kernel that wrongly rounds it like a number then
         * carries into the sign bit, and is caught. */
        if (isnan(value) && type == QC_FP32)
            qc_store_float(to.data, type, i, qc_bits_float(INT32_MAX));
    }
}

void fill_special(const operands *o, uint64_t *random, bool may_overflow, tensor to) {
    const size_t allowed = COUNT_OF(specials) - (may_overflow ? 0 : OVERFLOWING_SPECIALS);
    if (!is_quantized(o->input)) {
        fill_floats(o, random, allowed, to);
        return;
    }
    const size_t bytes = qc_data_bytes(o->input, o->elements);
    for (size_t i = 0; i < bytes; i++)
        to.data[i] = (uint8_t)below(random, UINT8_MAX + 1);
    if (o->elements * qc_encodings[o->input].element_bits % 8) to.data[bytes - 1] &= 0x0F;

    static const uint8_t e8m0[] = {0, 1, 8, 103, 126, 127, 135, 227, QC_E8M0_NAN, 254};
    for (size_t i = 0; i < qc_divide_up(o->elements, o->group); i++) {
        if (qc_encodings[o->input].scale == QC_SCALE_MX)
            to.scales[i] = e8m0[below(random, COUNT_OF(e8m0) - !may_overflow)];
        else
            qc_store_float(to.scales, QC_FP32, i, specials[below(random, allowed)]);
    }
}
