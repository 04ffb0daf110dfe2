/* NEON with FEAT_BF16 and FEAT_FHM, as on Neoverse V1, V2 and N2.
 *
 * BFCVTN, BFMLAL and FMLAL obey the floating-point mode, so in the kernels they round ties to even
 * and keep subnormals. BFDOT and BFMMLA do neither, so they are not used. */
#ifndef QC_SIMD_NEON_BF16_NEON_BF16_H
#define QC_SIMD_NEON_BF16_NEON_BF16_H

#define OVERRIDES(in_type, out_type)                                                               \
    ((out_type) == QC_BF16 ||                                                                      \
     ((out_type) == QC_FP16 && (in_type) != QC_FP32 && (in_type) != QC_BF16))
#define WIDENING_FMA
#include "simd/neon_bf16/decode.h"
#include "simd/neon_bf16/pack.h"

#endif
