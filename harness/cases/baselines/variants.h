/* plain.c and roofline.c are compiled once per instruction set, with VARIANT set to its name. */
#ifndef HARNESS_CASES_BASELINES_VARIANTS_H
#define HARNESS_CASES_BASELINES_VARIANTS_H

#include "simd/tables.h"

qc_fill_fn fill_plain_generic, fill_plain_avx2, fill_plain_avx512;
qc_fill_fn fill_roofline_generic, fill_roofline_avx2, fill_roofline_avx512;

#endif
