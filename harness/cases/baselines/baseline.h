/* Kernel tables to compare qcoll's with. `isa` is one that the CPU has, never QC_ISA_AUTO. */
#ifndef HARNESS_CASES_BASELINES_BASELINE_H
#define HARNESS_CASES_BASELINES_BASELINE_H

#include "simd/kernels.h"

/* The loops that one writes first, left to the compiler. They give the same bits as qcoll's in the
 * default floating-point mode, ignore hints, and need floats and scales aligned to their size. */
const qc_kernels *plain_kernels(qc_isa isa);

/* The loads and stores of each kernel with no arithmetic. They follow hints, and the output means
 * nothing. */
const qc_kernels *roofline_kernels(qc_isa isa);

#endif
