/* The inner loops of reduce and cast. */
#ifndef QC_SIMD_TEMPLATE_SUM_H
#define QC_SIMD_TEMPLATE_SUM_H

#include "simd/template/copy.h"

enum { RUN_GROUPS = 64, MOST_UNROLLED_INPUTS = 8 };

/* Up to RUN_GROUPS groups, whose scales were widened and checked together. */
typedef struct sum_run {
    const qc_source *inputs;
    int input_count;
    size_t group_share; /* of one block, in units of 1 / QC_MAX_GROUP */
    size_t first_block;
    bool prefetching;
    store_mode mode;
    _Alignas(VECTOR_BYTES) float scales[QC_MAX_RANKS][RUN_GROUPS];
} sum_run;

/* Writes blocks `block` to `end` of the sum to `out`, which is the place of the first. */
typedef void sum_fn(uint8_t *out, const sum_run *run, size_t block, size_t end);

/* How a decoded value joins the sum. */
typedef enum arithmetic {
    ADD,       /* floats */
    SCALE_ADD, /* ordinary pt scales, which include the decoder's exponent */
    FUSE,      /* ordinary mx scales, likewise: products are exact, so FMA gives the same bits */
    LITERAL,   /* any scales, exactly as the definition reads */
} arithmetic;

typedef struct sum_kind {
    qc_type type, out_type;
    arithmetic arithmetic;
} sum_kind;

TEMPLATE vfloat accumulate(vfloat sum, vfloat value, vfloat scale, bool is_first, sum_kind kind) {
    if (kind.arithmetic == ADD) return sum + value;
    if (kind.arithmetic == LITERAL)
        return sum + value * power_of_two(decoded_exponent(kind.type)) * scale;
    /* An ordinary scale rounds no product to zero, so FMA onto +0 keeps the rule for -0 as well. */
    if (kind.arithmetic == FUSE || is_first) return multiply_add(value, scale, sum);
    return sum + value * scale;
}

TEMPLATE void add_block(vfloat sums[BLOCK_VECTORS], const uint8_t *in, const float *scale,
                        bool is_first, sum_kind kind) {
    const vfloat scales = splat(kind.arithmetic == ADD ? 1 : *scale);
    vfloat values[BLOCK_VECTORS];
    decode(values, in, kind.type, decoded_order(kind.type, kind.out_type));
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
        sums[i] = accumulate(is_first ? splat(0) : sums[i], values[i], scales, is_first, kind);
}

/* Any NaN among the sums is quiet. Only those from fp32, fp16 or a scale have a long payload. */
TEMPLATE void store_block(uint8_t *out, vfloat sums[BLOCK_VECTORS], store_mode mode,
                          sum_kind kind) {
    const lane_order order = decoded_order(kind.type, kind.out_type);
    const bool any_payload =
        kind.type == QC_FP32 || kind.type == QC_FP16 || kind.arithmetic == LITERAL;
    vint packed[BLOCK_VECTORS];
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i += 2) {
        if (kind.out_type == QC_BF16) {
            packed[i / 2] = pack_bf16(sums[i], sums[i + 1], order, any_payload);
        } else if (kind.out_type == QC_FP16) {
            packed[i / 2] = pack_fp16(sums[i], sums[i + 1], order);
        } else {
            put_in_order(&sums[i], &sums[i + 1], order);
            packed[i] = (vint)sums[i];
            packed[i + 1] = (vint)sums[i + 1];
        }
    }
    const size_t count = block_bytes(kind.out_type) / VECTOR_BYTES;
    if (__builtin_expect(mode == CACHED, 1))
        store_vectors(out, packed, count, CACHED);
    else if (mode == STREAMED)
        store_vectors(out, packed, count, STREAMED);
    else
        store_vectors(out, packed, count, STREAMED_NARROW);
}

/* `unrolled` is the number of inputs, or 0 for a loop over any number. Fields are copied to locals
 * because the stores might alias them. */
TEMPLATE void sum_blocks(uint8_t *out, const sum_run *run, size_t block, size_t end, int unrolled,
                         sum_kind kind) {
    const qc_source *inputs = run->inputs;
    const int count = run->input_count, held = unrolled ? unrolled : 1;
    const size_t bytes = block_bytes(kind.type), group_share = run->group_share;
    const bool prefetching = run->prefetching;
    const store_mode mode = run->mode;
    const uint8_t *data[MOST_UNROLLED_INPUTS];
    unrolled_for (int i = 0; i < held; i++)
        data[i] = inputs[i].data;

    size_t position = (block - run->first_block) * group_share;
    for (size_t offset = block * bytes; offset < end * bytes; offset += bytes) {
        const size_t group = position / QC_MAX_GROUP;
        if (prefetching) {
            unrolled_for (int i = 0; i < held; i++)
                prefetch(data[i] + offset, QC_PREFETCH_BYTES, bytes);
        }
        vfloat sums[BLOCK_VECTORS] = {0};
        unrolled_for (int i = 0; i < held; i++)
            add_block(sums, data[i] + offset, &run->scales[i][group], i == 0, kind);
        for (int i = 1; !unrolled && i < count; i++) {
            const uint8_t *in = (const uint8_t *)inputs[i].data + offset;
            if (prefetching) prefetch(in, QC_PREFETCH_BYTES, bytes);
            add_block(sums, in, &run->scales[i][group], false, kind);
        }
        store_block(out, sums, mode, kind);
        out += block_bytes(kind.out_type);
        position += group_share;
    }
}

TEMPLATE void cast_blocks(uint8_t *out, const sum_run *run, size_t block, size_t end,
                          qc_type out_type) {
    const uint8_t *data = run->inputs->data;
    const size_t bytes = block_bytes(QC_FP32);
    const bool prefetching = run->prefetching;
    const store_mode mode = run->mode;
    /* Adding -0 changes only signalling NaNs, to quiet ones. Compilers would drop it if they knew.
     */
    const volatile float hidden_zero = -0.0f;
    const vfloat zero = splat(hidden_zero);

    for (size_t offset = block * bytes; offset < end * bytes; offset += bytes) {
        if (prefetching) prefetch(data + offset, QC_PREFETCH_BYTES, bytes);
        vfloat values[BLOCK_VECTORS];
        decode(values, data + offset, QC_FP32, IN_ORDER);
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
            if (out_type == QC_BF16) values[i] += zero;
        store_block(out, values, mode, (sum_kind){QC_FP32, out_type, ADD});
        out += block_bytes(out_type);
    }
}

#endif
