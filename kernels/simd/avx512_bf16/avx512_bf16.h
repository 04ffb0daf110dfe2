/* AVX-512 with BF16, as from Cooper Lake, Sapphire Rapids and Zen 4 on.
 *
 * VCVTNE2PS2BF16 flushes subnormals, so it rounds only sums that are known to have none. */
#define OVERRIDES(in_type, out_type) ((out_type) == QC_BF16 && qc_types[in_type].narrow_range)
#define NATIVE_BF16
#include "simd/avx512/decode.h"
#include "simd/avx512/pack.h"

#include "simd/template/table.h"

void qc_fill_avx512_bf16(qc_kernels *table) {
    fill_table(table);
}
