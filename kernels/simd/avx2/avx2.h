/* AVX2 with BMI2, FMA and F16C, which Haswell, Zen and later CPUs have. */
#ifndef QC_SIMD_AVX2_AVX2_H
#define QC_SIMD_AVX2_AVX2_H

#include "simd/avx2/decode.h"
#include "simd/avx2/pack.h"

#endif
