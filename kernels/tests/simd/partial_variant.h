/* A variant that overrides only the kernels from hif8 to bf16, made as a real one would be. */
#define OVERRIDES(in_type, out_type) ((in_type) == QC_HIF8 && (out_type) == QC_BF16)
#ifdef __x86_64__
#include "simd/avx2/decode.h"
#include "simd/avx2/pack.h"
#else
#include "simd/neon/decode.h"
#include "simd/neon/pack.h"
#endif

#include "simd/template/table.h"

qc_fill_fn fill_partial;

void fill_partial(qc_kernels *table) {
    fill_table(table);
}
