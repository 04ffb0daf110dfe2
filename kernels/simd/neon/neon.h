#include "simd/neon/decode.h"
#include "simd/neon/pack.h"

#include "simd/template/table.h"

void qc_fill_neon(qc_kernels *table) {
    fill_table(table);
}
