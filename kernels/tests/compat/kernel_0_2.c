/* A user's kernel for release 0.2: it copies int8 codes and their scales, in pieces. */
#include <qcoll/kernel.h>
#include <string.h>

static const qc_kernel_param params[] = {{"piece", "256,64..1K"}, {NULL, NULL}};

static bool accepts(const qc_kernel_call *call) {
    return call->op == QC_KERNEL_COPY && call->input_count == 1 && call->isa != QC_ISA_AUTO &&
           call->input_type == QC_INT8 && call->output_type == QC_INT8;
}

static void run(const qc_kernel_call *call) {
    const size_t piece = (size_t)call->params[0], group = call->format.group_elements;
    for (size_t done = 0; done < call->elements; done += piece) {
        const size_t left = call->elements - done;
        memcpy((char *)call->output + done, (const char *)call->inputs->data + done,
               left < piece ? left : piece);
    }
    memcpy(call->output_scales, call->inputs->scales,
           (call->elements + group - 1) / group * sizeof(float));
}

const qc_kernel qcoll_kernel = {QC_KERNEL_VERSION, accepts, run, params};
