/* The kernels for plain floats: copy, cast and reduce. */
#include VARIANT_HEADER

#include "simd/template/reduce.h"

/* Without hints, the copy is libc's memcpy, which chooses between vector and string instructions by
 * size and CPU. A prefetch hint selects a vector loop instead, because string instructions are slow
 * to overwrite lines that another core has read. */
static void copy(void *out, const void *in, size_t bytes, unsigned hints) {
    const size_t prefetch_bytes = hints ? prefetch_distance(hints) : 0;
    size_t done = 0;
    if (hints & QC_HINT_STREAM)
        done = copy_to_boundary(out, in, bytes, prefetch_bytes, STREAMED);
    else if (prefetch_bytes && bytes > prefetch_bytes)
        done = copy_to_boundary(out, in, bytes, prefetch_bytes, CACHED);
    if (done < bytes) memcpy((uint8_t *)out + done, (const uint8_t *)in + done, bytes - done);
}

TEMPLATE bool cast_blocks(uint8_t *out, const sum_run *run, size_t block, size_t end,
                          qc_type out_type) {
    const size_t bytes = block_bytes(QC_FP32);
    const uint8_t *data = (const uint8_t *)run->inputs->data + run->first_block * bytes;
    const size_t prefetch_bytes = run->prefetch_bytes;
    const store_mode mode = run->mode;
    /* Adding -0 makes signalling NaNs quiet, and changes no other value. The zero is volatile so
     * that the compiler keeps the addition. */
    const volatile float hidden_zero = -0.0f;
    const vfloat zero = splat(hidden_zero);

    for (size_t offset = block * bytes; offset < end * bytes; offset += bytes) {
        if (prefetch_bytes) prefetch(data + offset, prefetch_bytes, bytes);
        vfloat values[BLOCK_VECTORS];
        decode(values, data + offset, QC_FP32, IN_ORDER);
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
            if (out_type == QC_BF16) values[i] += zero;
        store_block(out, values, mode, (sum_kind){QC_FP32, out_type, .arithmetic = ADD});
        out += block_bytes(out_type);
    }
    return true;
}

#define DEFINE_CAST(name, out_type)                                                                \
    static bool name##_narrow(uint8_t *out, const sum_run *run, size_t block, size_t end) {        \
        return cast_blocks(out, run, block, end, out_type);                                        \
    }                                                                                              \
    static void name(void *out, const float *in, size_t elements, unsigned hints) {                \
        static const reduce_parts self = {QC_FP32, out_type, .by_count[1] = name##_narrow};        \
        reduce(out, &(qc_source){in, NULL}, 1, elements, BLOCK, hints, &self);                     \
    }
DEFINE_CAST(cast_fp16, QC_FP16)
DEFINE_CAST(cast_bf16, QC_BF16)

static void cast_fp32(void *out, const float *in, size_t elements, unsigned hints) {
    copy(out, in, elements * sizeof *in, hints);
}

#define DEFINE_FLOAT_REDUCE(name, encoding, type, scale_mode, out_type)                            \
    DEFINE_REDUCE(name, type, scale_mode, out_type, ADD, NULL, NULL, NULL)
EACH_FLOAT_REDUCE(DEFINE_FLOAT_REDUCE)

void FOR_VARIANT(qc_fill_floats)(qc_kernels *table) {
    if (OVERRIDES(QC_TYPE_NONE, QC_TYPE_NONE)) table->copy = copy;
    if (OVERRIDES(QC_FP32, QC_FP32)) table->cast[QC_FP32] = cast_fp32;
    if (OVERRIDES(QC_FP32, QC_FP16)) table->cast[QC_FP16] = cast_fp16;
    if (OVERRIDES(QC_FP32, QC_BF16)) table->cast[QC_BF16] = cast_bf16;
    EACH_FLOAT_REDUCE(SET_REDUCE)
}
