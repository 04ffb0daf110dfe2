/* NEON as in Armv8.0, which every aarch64 CPU has. */
#ifndef QC_SIMD_NEON_NEON_H
#define QC_SIMD_NEON_NEON_H

#include "simd/neon/decode.h"
#include "simd/neon/pack.h"

#endif
