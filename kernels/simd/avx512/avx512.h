#include "simd/avx512/decode.h"
#include "simd/avx512/pack.h"

#include "simd/template/table.h"

void qc_fill_avx512(qc_kernels *table) {
    fill_hif8_words();
    fill_table(table);
}
