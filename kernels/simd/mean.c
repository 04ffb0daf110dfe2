#include "platform/sizes.h"
#include "simd/float_mode.h"
#include "simd/kernels.h"

/* A mean is made this many elements at a time: whole groups, which stay in L1 until the cast. */
enum { PIECE = 2 * QC_MAX_GROUP };

static void divide(float *sums, size_t count, int divisor) {
    const qc_float_mode caller = qc_enter_float_mode();
    if (divisor & (divisor - 1)) {
        for (size_t i = 0; i < count; i++)
            sums[i] /= (float)divisor;
    } else { /* only a power of two has an exact reciprocal */
        const float reciprocal = 1 / (float)divisor;
        for (size_t i = 0; i < count; i++)
            sums[i] *= reciprocal;
    }
    qc_leave_float_mode(caller);
}

void qc_reduce_and_divide(const qc_kernels *kernels, const qc_coding *coding, void *out,
                          qc_type out_type, const qc_source *inputs, int input_count, int divisor,
                          size_t elements, unsigned hints) {
    _Alignas(64) float sums[PIECE];
    qc_source pieces[QC_MAX_RANKS];
    for (size_t first = 0; first < elements; first += PIECE) {
        const size_t count = qc_min(elements - first, PIECE);
        for (int i = 0; i < input_count; i++)
            pieces[i] = qc_source_from(coding, inputs[i], first);
        kernels->reduce[coding->encoding][QC_FP32](sums, pieces, input_count, count, coding->group,
                                                   hints & ~QC_HINT_STREAM);
        divide(sums, count, divisor);
        kernels->cast[out_type]((uint8_t *)out + first * qc_float_bytes(out_type), sums, count,
                                hints);
    }
}
