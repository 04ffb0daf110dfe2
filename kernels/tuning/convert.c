/* qc_quantize() and qc_dequantize(): checks the arguments, and calls one kernel. */
#include "tuning/convert.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "platform/cpu.h"
#include "platform/sizes.h"
#include "tuning/profile.h"
#include "tuning/rule.h"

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

    const char *const names[] = {role, "codes", "scales"};
    const qc_span buffers[] = {{(uintptr_t)floats, elements * qc_float_bytes(float_type)},
                               {(uintptr_t)codes, qc_codes_bytes(format, elements)},
                               {(uintptr_t)scales, qc_scales_bytes(format, elements)}};
    for (int i = 0; i < 3; i++) {
        if (!buffers[i].first) return qc_fail(QC_ERROR_ARGUMENT, "the %s buffer is NULL", names[i]);
        for (int j = 0; j < i; j++)
            if (qc_overlap(buffers[i], buffers[j]))
                return qc_fail(QC_ERROR_ARGUMENT, "the %s and %s buffers overlap", names[j],
                               names[i]);
    }
    return QC_OK;
}

static qc_profile *profile; /* kept until the process ends */

/* Loads $QCOLL_PROFILE. An unusable profile is ignored, because qc_quantize() and qc_dequantize()
 * have no way to report a warning. */
static void read_profile(void) {
    const char *path = secure_getenv("QCOLL_PROFILE");
    if (!path || !*path) return;
    char error[QC_WARNINGS_BYTES];
    snprintf(error, sizeof error, "%s", qc_last_error());
    qc_profile_load(path, qc_kernels_for(QC_ISA_AUTO)->isa, "", &profile, &(qc_warnings){0});
    qc_set_error("%s", error);
}

unsigned qc_convert_hints(const qc_kernel_job *job, size_t elements, qc_type float_type) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_profile);
    const qc_tuning *tuned = profile ? qc_profile_find_kernel(profile, job, elements) : NULL;

    const qc_caches own = qc_usable_caches(qc_cpu_info()->caches, 1);
    const size_t bytes = elements * qc_float_bytes(float_type);
    const bool streams = tuned && tuned->store ? tuned->store != QC_STORE_CACHED
                                               : bytes > own.l2_bytes + own.l3_bytes;
    return qc_kernel_hints(job, (bytes > own.l2_bytes ? QC_HINT_PREFETCH : 0) |
                                    (streams ? QC_HINT_STREAM : 0) |
                                    (tuned ? qc_blocking_hints(tuned->blocking) : 0));
}

qc_status qc_quantize(qc_format format, size_t elements, const void *input, qc_type input_type,
                      void *codes, void *scales) {
    const qc_status status =
        check_arguments(format, elements, input, input_type, codes, scales, "input");
    if (status || !elements) return status;
    const qc_kernel_job job = {QC_KERNEL_QUANTIZE, 1, 1, (qc_encoding)input_type,
                               qc_format_encoding(format)};
    const unsigned hints = qc_convert_hints(&job, elements, input_type);
    qc_kernels_for(QC_ISA_AUTO)
        ->quantize[job.output][job.input](codes, scales, input, elements, qc_format_group(format),
                                          format.mx_rule, hints);
    if (hints & QC_HINT_STREAM) qc_stream_fence();
    return QC_OK;
}

qc_status qc_dequantize(qc_format format, size_t elements, const void *codes, const void *scales,
                        void *output, qc_type output_type) {
    const qc_status status =
        check_arguments(format, elements, output, output_type, codes, scales, "output");
    if (status || !elements) return status;
    const qc_kernel_job job = {QC_KERNEL_FUSED, 1, 1, qc_format_encoding(format),
                               (qc_encoding)output_type};
    const unsigned hints = qc_convert_hints(&job, elements, output_type);
    qc_kernels_for(QC_ISA_AUTO)
        ->reduce[job.input][job.output](output, &(qc_source){codes, scales}, 1, elements,
                                        qc_format_group(format), hints);
    if (hints & QC_HINT_STREAM) qc_stream_fence();
    return QC_OK;
}
