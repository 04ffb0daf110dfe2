/* The kernels of the `plain` and `roofline` baselines. In both functions, `isa` must be an
 * instruction set that the CPU has, and not QC_ISA_AUTO. */
#ifndef HARNESS_CASES_BASELINES_BASELINE_H
#define HARNESS_CASES_BASELINES_BASELINE_H

#include "simd/kernels.h"

/* Returns kernels that are ordinary loops, left to the compiler to vectorise. In the default
 * floating-point mode, their results are bit for bit the same as qcoll's. They ignore the hints to
 * prefetch or to bypass the cache. Floats and scales must be naturally aligned. */
const qc_kernels *plain_kernels(qc_isa isa);

/* Returns kernels that load, store and prefetch as qcoll's do, but do no arithmetic. They show the
 * speed that memory allows, and their output means nothing. */
const qc_kernels *roofline_kernels(qc_isa isa);

#endif
