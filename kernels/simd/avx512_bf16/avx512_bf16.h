/* AVX-512 with BF16, which Cooper Lake, Sapphire Rapids, Zen 4 and their successors have.
 *
 * The instruction that rounds to bf16, VCVTNE2PS2BF16, flushes subnormals to zero. So it is used
 * only for sums that are known to have none. */
#ifndef QC_SIMD_AVX512_BF16_AVX512_BF16_H
#define QC_SIMD_AVX512_BF16_AVX512_BF16_H

#define OVERRIDES(in_type, out_type) ((out_type) == QC_BF16 && qc_types[in_type].narrow_range)
#define NATIVE_BF16
#include "simd/avx512/avx512.h"

#endif
