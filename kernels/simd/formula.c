/* The reductions that the reduce kernel cannot do alone: mean, max, min, a sum with a factor for
 * each input, and sums of fp64 or integers. They are built from the reduce and cast kernels, and
 * from the fold kernel, which reduces without changing the type. */
#include "platform/sizes.h"
#include "simd/float_mode.h"
#include "simd/kernels.h"

/* The number of elements that are summed at a time. It is a whole number of groups, and small
 * enough that the fp32 sums are still in L1 when they are cast. */
enum { PIECE = 2 * QC_MAX_GROUP };

static void divide(float *sums, size_t count, int divisor) {
    const qc_float_mode caller = qc_enter_float_mode();
    if (divisor & (divisor - 1)) {
        for (size_t i = 0; i < count; i++)
            sums[i] /= (float)divisor;
    } else { /* a power of two has an exact reciprocal, so multiply instead of dividing */
        const float reciprocal = 1 / (float)divisor;
        for (size_t i = 0; i < count; i++)
            sums[i] *= reciprocal;
    }
    qc_leave_float_mode(caller);
}

/* Widens each input to fp32 in turn, and adds it to the sums with its factor. */
static void add_with_factors(const qc_kernels *kernels, const qc_coding *coding, float *sums,
                             const qc_source *inputs, int input_count, const double *factors,
                             size_t count, unsigned hints) {
    _Alignas(64) float values[PIECE];
    const qc_source terms[] = {{values, NULL}, {sums, NULL}};
    for (int i = 0; i < input_count; i++) {
        kernels->reduce[coding->encoding][QC_FP32](values, &inputs[i], 1, count, coding->group,
                                                   hints);
        const qc_formula formula = {QC_REDUCE_PREMUL_SUM, .factors = (double[]){factors[i], 1}};
        kernels->fold(sums, QC_FP32, terms, i ? 2 : 1, formula, count, 0);
    }
}

void qc_reduce_by_formula(const qc_kernels *kernels, const qc_coding *coding, void *out,
                          qc_type out_type, const qc_source *inputs, int input_count,
                          qc_formula formula, size_t elements, unsigned hints) {
    const bool has_factors = formula.reduction == QC_REDUCE_PREMUL_SUM;
    const bool all_fp32 = coding->encoding == QC_PLAIN_FP32 && out_type == QC_FP32;
    if (!qc_is_float(out_type) || qc_selects(formula.reduction) || (has_factors && all_fp32)) {
        kernels->fold(out, out_type, inputs, input_count, formula, elements, hints);
        return;
    }
    _Alignas(64) float sums[PIECE];
    qc_source pieces[QC_MAX_RANKS];
    const unsigned cached = hints & ~QC_HINT_STREAM;
    for (size_t first = 0; first < elements; first += PIECE) {
        const size_t count = qc_min(elements - first, PIECE);
        for (int i = 0; i < input_count; i++)
            pieces[i] = qc_source_from(coding, inputs[i], first);
        if (has_factors) {
            add_with_factors(kernels, coding, sums, pieces, input_count, formula.factors, count,
                             cached);
        } else {
            kernels->reduce[coding->encoding][QC_FP32](sums, pieces, input_count, count,
                                                       coding->group, cached);
            divide(sums, count, formula.divisor);
        }
        kernels->cast[out_type]((uint8_t *)out + first * qc_float_bytes(out_type), sums, count,
                                hints);
    }
}
