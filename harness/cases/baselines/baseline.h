/* Kernel tables to compare qcoll's with. `isa` is one that the CPU has, never QC_ISA_AUTO. */
#ifndef HARNESS_CASES_BASELINES_BASELINE_H
#define HARNESS_CASES_BASELINES_BASELINE_H

#include "simd/kernels.h"

/* Returns kernels that are ordinary loops, left to the compiler to vectorise. They give the same
 * bits as qcoll's in the default floating-point mode, ignore the hints to prefetch or bypass the
 * cache, and need floats and scales aligned to their size. */
const qc_kernels *plain_kernels(qc_isa isa);

/* Returns kernels that load, store and prefetch as qcoll's do, but do no arithmetic. They show the
 * speed that memory allows, and their output means nothing. */
const qc_kernels *roofline_kernels(qc_isa isa);

#endif
