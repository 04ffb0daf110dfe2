/* AVX2 with BMI2, FMA and F16C, as from Haswell and Zen on. */
#ifndef QC_SIMD_AVX2_AVX2_H
#define QC_SIMD_AVX2_AVX2_H

#include "simd/avx2/decode.h"
#include "simd/avx2/pack.h"

#endif
