/* AVX-512 F, BW, DQ and VL, which Skylake-SP, Zen 4 and their successors have. */
#ifndef QC_SIMD_AVX512_AVX512_H
#define QC_SIMD_AVX512_AVX512_H

#include "simd/avx512/decode.h"
#include "simd/avx512/pack.h"

#endif
