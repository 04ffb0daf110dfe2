/* How qc_quantize() and qc_dequantize(), which have no communicator, are tuned. */
#ifndef QC_TUNING_CONVERT_H
#define QC_TUNING_CONVERT_H

#include "tuning/tuning.h"

/* Returns the QC_HINT_ bits that tell a quantize or dequantize kernel whether to prefetch and
 * whether to bypass the cache. They come from the profile in $QCOLL_PROFILE, which the first call
 * reads, or else from this core's cache sizes. */
unsigned qc_convert_hints(const qc_kernel_job *job, size_t elements, qc_type float_type);

#endif
