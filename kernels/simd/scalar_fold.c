/* The oracle of the fold kernel, which does the reductions whose inputs and output have one type:
 * max and min; sums and means of fp64 or integers; and sums with a factor for each input. */
#include "format/codec.h"
#include "simd/float_mode.h"
#include "simd/variants.h"

static int64_t fold_integers(qc_type type, const qc_source *inputs, int input_count,
                             qc_formula formula, size_t index) {
    int64_t most = INT64_MIN, least = INT64_MAX;
    uint64_t total = 0;
    for (int i = 0; i < input_count; i++) {
        const int64_t value = qc_load_integer(inputs[i].data, type, index);
        if (value > most) most = value;
        if (value < least) least = value;
        total += (uint64_t)value;
    }
    if (qc_selects(formula.reduction)) return formula.reduction == QC_REDUCE_MAX ? most : least;
    const int64_t sum = type == QC_INT32 ? (int32_t)total : (int64_t)total;
    return formula.reduction == QC_REDUCE_MEAN ? sum / formula.divisor : sum;
}

static bool is_below(double a, double b) {
    return a < b || (a == b && __builtin_signbit(a) && !__builtin_signbit(b));
}

static double select_float(qc_type type, const qc_source *inputs, int input_count,
                           qc_reduction reduction, size_t index) {
    double best = qc_load_real(inputs[0].data, type, index);
    for (int i = 1; i < input_count; i++) {
        const double value = qc_load_real(inputs[i].data, type, index);
        if (__builtin_isnan(value) ||
            (reduction == QC_REDUCE_MAX ? is_below(best, value) : is_below(value, best)))
            best = value;
    }
    return best;
}

static double sum_fp64(const qc_source *inputs, int input_count, qc_formula formula, size_t index) {
    double sum = 0;
    for (int i = 0; i < input_count; i++) {
        const double value = qc_load_real(inputs[i].data, QC_FP64, index);
        sum += formula.reduction == QC_REDUCE_PREMUL_SUM ? value * formula.factors[i] : value;
    }
    return formula.reduction == QC_REDUCE_MEAN ? sum / formula.divisor : sum;
}

static float sum_fp32(const qc_source *inputs, int input_count, const double *factors,
                      size_t index) {
    float sum = 0;
    for (int i = 0; i < input_count; i++)
        sum += qc_load_float(inputs[i].data, QC_FP32, index) * (float)factors[i];
    return sum;
}

static void fold(void *out, qc_type type, const qc_source *inputs, int count, qc_formula formula,
                 size_t elements, unsigned hints) {
    (void)hints;
    const qc_float_mode caller = qc_enter_float_mode();
    for (size_t i = 0; i < elements; i++) {
        if (qc_is_integer(type))
            qc_store_integer(out, type, i, fold_integers(type, inputs, count, formula, i));
        else if (qc_selects(formula.reduction))
            qc_store_real(out, type, i, select_float(type, inputs, count, formula.reduction, i));
        else if (type == QC_FP64)
            qc_store_real(out, type, i, sum_fp64(inputs, count, formula, i));
        else
            qc_store_float(out, type, i, sum_fp32(inputs, count, formula.factors, i));
    }
    qc_leave_float_mode(caller);
}

void qc_fill_scalar_fold(qc_kernels *table) {
    table->fold = fold;
}
