/* The kernels that sum codes with scales. reduce.h says how they choose among their loops. */
#include VARIANT_HEADER

#include "simd/template/reduce.h"

#define DEFINE_SCALED_REDUCE(name, encoding, type, scale_mode, out_type)                           \
    static bool name##_scales(sum_run *run, size_t blocks) {                                       \
        return load_ordinary_scales(run, blocks, type, scale_mode);                                \
    }                                                                                              \
    DEFINE_SUM(name##_sum_literal, 1, QC_MAX_RANKS, type, out_type, .arithmetic = LITERAL)         \
    DEFINE_SUM(name##_sum_lifted, 1, QC_MAX_RANKS, type, out_type,                                 \
               .arithmetic = (scale_mode) == QC_SCALE_MX ? LIFTED_FUSE : LIFTED)                   \
    DEFINE_REDUCE(name, type, scale_mode, out_type, ordinary_arithmetic(type, scale_mode),         \
                  name##_scales, name##_sum_literal, QC_FLUSH_BITS ? name##_sum_lifted : NULL)
EACH_SCALED_REDUCE(DEFINE_SCALED_REDUCE)

void FOR_VARIANT(qc_fill_sums)(qc_kernels *table) {
#ifdef DOT_PRODUCTS
    prepare_dot_products();
#endif
#ifdef HIF8_DECODER_TABLES
    prepare_hif8_decoder();
#endif
    EACH_SCALED_REDUCE(SET_REDUCE)
}
