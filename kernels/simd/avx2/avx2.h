#include "simd/avx2/decode.h"
#include "simd/avx2/pack.h"

#include "simd/template/table.h"

void qc_fill_avx2(qc_kernels *table) {
    fill_table(table);
}
