/* A variant that overrides only the kernels from hif8 to bf16, made as a real one would be. */
#ifndef QC_TESTS_SIMD_PARTIAL_VARIANT_H
#define QC_TESTS_SIMD_PARTIAL_VARIANT_H

#define OVERRIDES(in_type, out_type) ((in_type) == QC_HIF8 && (out_type) == QC_BF16)
#ifdef __x86_64__
#include "simd/avx2/avx2.h"
#else
#include "simd/neon/neon.h"
#endif

qc_fill_fn QC_TEMPLATE_FILLS(partial);

#endif
