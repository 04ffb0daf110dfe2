/* qc_quantize() and qc_dequantize(): checks the arguments, and calls one kernel. */
#include "platform/cpu.h"
#include "platform/error.h"
#include "simd/kernels.h"

static qc_status check_arguments(qc_format format, size_t elements, const void *floats,
                                 qc_type float_type, const void *codes, const void *scales,
                                 const char *role) {
    const char *fault = qc_format_fault(format);
    if (fault) return qc_fail(QC_ERROR_ARGUMENT, "%s", fault);
    if (!qc_is_float(float_type))
        return qc_fail(QC_ERROR_ARGUMENT, "the %s type must be fp32, fp16 or bf16", role);
    if (elements > SIZE_MAX / 64)
        return qc_fail(QC_ERROR_ARGUMENT, "%zu elements are more than memory can hold", elements);
    if (!elements) return QC_OK;

    const struct {
        const char *name;
        uintptr_t start;
        size_t bytes;
    } buffers[] = {{role, (uintptr_t)floats, elements * qc_float_bytes(float_type)},
                   {"codes", (uintptr_t)codes, qc_codes_bytes(format, elements)},
                   {"scales", (uintptr_t)scales, qc_scales_bytes(format, elements)}};
    for (int i = 0; i < 3; i++) {
        if (!buffers[i].start)
            return qc_fail(QC_ERROR_ARGUMENT, "the %s buffer is NULL", buffers[i].name);
        for (int j = 0; j < i; j++)
            if (buffers[i].start - buffers[j].start < buffers[j].bytes ||
                buffers[j].start - buffers[i].start < buffers[i].bytes)
                return qc_fail(QC_ERROR_ARGUMENT, "the %s and %s buffers overlap", buffers[j].name,
                               buffers[i].name);
    }
    return QC_OK;
}

static unsigned hints_for(size_t float_bytes) {
    const qc_caches own = qc_cpu_info()->caches;
    if (float_bytes <= own.l2_bytes) return 0;
    return QC_HINT_PREFETCH | (float_bytes > own.l2_bytes + own.l3_bytes ? QC_HINT_STREAM : 0);
}

qc_status qc_quantize(qc_format format, size_t elements, const void *input, qc_type input_type,
                      void *codes, void *scales) {
    const qc_status status =
        check_arguments(format, elements, input, input_type, codes, scales, "input");
    if (status || !elements) return status;
    const unsigned hints = hints_for(elements * qc_float_bytes(input_type));
    qc_kernels_for(QC_ISA_AUTO)
        ->quantize[qc_format_encoding(format)][input_type](
            codes, scales, input, elements, qc_format_group(format), format.mx_rule, hints);
    if (hints & QC_HINT_STREAM) qc_stream_fence();
    return QC_OK;
}

qc_status qc_dequantize(qc_format format, size_t elements, const void *codes, const void *scales,
                        void *output, qc_type output_type) {
    const qc_status status =
        check_arguments(format, elements, output, output_type, codes, scales, "output");
    if (status || !elements) return status;
    const unsigned hints = hints_for(elements * qc_float_bytes(output_type));
    qc_kernels_for(QC_ISA_AUTO)
        ->reduce[qc_format_encoding(format)][output_type](output, &(qc_source){codes, scales}, 1,
                                                          elements, qc_format_group(format), hints);
    if (hints & QC_HINT_STREAM) qc_stream_fence();
    return QC_OK;
}
