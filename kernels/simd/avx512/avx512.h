/* AVX-512 F, BW, DQ and VL, as from Skylake-SP and Zen 4 on. */
#ifndef QC_SIMD_AVX512_AVX512_H
#define QC_SIMD_AVX512_AVX512_H

#include "simd/avx512/decode.h"
#include "simd/avx512/pack.h"

#endif
