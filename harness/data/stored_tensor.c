#include "data/stored_tensor.h"

#include <math.h>

#include "format/codec.h"

/* The sizes of the dtypes that are not among the library's types. */
static const struct {
    const char *dtype;
    size_t bits;
} other_dtypes[] = {
    {"F64", 64}, {"F8_E8M0", 8}, {"U16", 16}, {"I16", 16},
    {"U32", 32}, {"I32", 32},    {"U64", 64}, {"I64", 64},
};

qc_type stored_type(const stored_tensor *t) {
    for (qc_type type = QC_FP32; type <= QC_LAST_CODE_TYPE; type++)
        if (has_dtype(t, dtype_of(type))) return type;
    return has_dtype(t, "F64") ? QC_FP32 : QC_TYPE_NONE;
}

size_t stored_bits(const stored_tensor *t) {
    for (size_t i = 0; i < COUNT_OF(other_dtypes); i++)
        if (has_dtype(t, other_dtypes[i].dtype)) return other_dtypes[i].bits;
    return qc_types[stored_type(t)].bits;
}

static double integer_value(const stored_tensor *t, size_t bits, size_t index) {
    uint64_t word = 0;
    memcpy(&word, t->data + index * bits / 8, bits / 8);
    if (*t->dtype == 'U') return (double)word;
    return (double)((int64_t)(word << (64 - bits)) >> (64 - bits));
}

double stored_value(const stored_tensor *t, size_t index) {
    if (has_dtype(t, "F64")) {
        double value;
        memcpy(&value, t->data + index * sizeof value, sizeof value);
        return value;
    }
    const size_t bits = stored_bits(t);
    if (!bits) return NAN;
    if (*t->dtype == 'I' || *t->dtype == 'U') return integer_value(t, bits, index);
    if (has_dtype(t, "F8_E8M0")) return qc_e8m0_value(t->data[index]);
    const qc_type type = stored_type(t);
    return qc_is_float(type) ? qc_load_float(t->data, type, index)
                             : qc_decode(type, qc_load_code(t->data, type, index));
}
