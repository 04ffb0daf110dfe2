/* The kernels of int8r: int8 codes of each group's Walsh-Hadamard transform (see rotate.h). Unlike
 * the other kernels, they do not avoid slow subnormal arithmetic. Two rare cases fall back to the
 * oracle: a last group whose length fails is_one_piece(), and a sum that might overflow. */
#include VARIANT_HEADER

#include "simd/template/quantize.h"
#include "simd/template/rotate.h"

/* Says whether the vector code can transform a last group of only `length` elements. The length
 * must be a power of two, and at least 32. */
TEMPLATE bool is_one_piece(size_t length) {
    return length >= BLOCK && !(length & (length - 1));
}

/* Does one stage of the transform, between vectors too far apart to be in registers together. */
static void butterflies_in_memory(vfloat *vectors, size_t count, size_t distance) {
    for (vfloat *low = vectors; low < vectors + count; low += 2 * distance)
        for (vfloat *span = low; span < low + distance; span += ROTATED_AT_ONCE)
            unrolled_for (size_t i = 0; i < ROTATED_AT_ONCE; i++)
                butterfly(&span[i], &span[i + distance]);
}

/* ---- Quantizing ---- */

typedef void rotate_fn(vfloat *out, const uint8_t *in, size_t elements, size_t group,
                       size_t prefetch_bytes);

/* Transforms the input, `blocks` blocks of 32 elements at a time. Pass a constant for `blocks`, and
 * also for `group` if it is at most SPAN (128 elements). */
TEMPLATE void rotate_spans(vfloat *out, const uint8_t *in, size_t elements, size_t group,
                           size_t prefetch_bytes, size_t blocks, qc_type type) {
    const float weight = qc_power_of_two(-__builtin_ctzl(group));
    for (size_t at = 0; at < elements; at += blocks * BLOCK, in += blocks * block_bytes(type)) {
        prefetch(in, prefetch_bytes, blocks * block_bytes(type));
        vfloat coefficients[SPAN_VECTORS];
        rotate_span(coefficients, in, blocks, (at & (group - 1)) / SPAN, weight, type);
        fully_unrolled_for (size_t i = 0; i < blocks * BLOCK_VECTORS; i++)
            *out++ = coefficients[i];
    }
}

TEMPLATE void rotate_groups(vfloat *out, const uint8_t *in, size_t elements, size_t group,
                            size_t prefetch_bytes, qc_type type) {
    switch (group / BLOCK) {
    case 1: rotate_spans(out, in, elements, BLOCK, prefetch_bytes, 1, type); break;
    case 2: rotate_spans(out, in, elements, SPAN / 2, prefetch_bytes, 2, type); break;
    case 4: rotate_spans(out, in, elements, SPAN, prefetch_bytes, 4, type); break;
    default: rotate_spans(out, in, elements, group, prefetch_bytes, 4, type); break;
    }
    for (size_t distance = SPAN; distance < group; distance *= 2)
        butterflies_in_memory(out, elements / LANES, distance / LANES);
}

enum { ROTATED_BATCH = 2048 }; /* the most elements that are rotated at once */

/* The coefficients are quantized by the ordinary quantizer from fp32 to int8. */
DEFINE_MEASURE(measure_coefficients, QC_FP32)
DEFINE_CHOOSE(choose_coefficient_scales, QC_INT8, QC_SCALE_PT, QC_FP32)
DEFINE_ENCODE(encode_coefficients, QC_INT8, QC_SCALE_PT, QC_FP32, false)

static void quantize_rotated(uint8_t *codes, uint8_t *scales, const uint8_t *in, size_t elements,
                             size_t group, unsigned hints, qc_type in_type, rotate_fn *rotate) {
    static const quantize_parts int8 = {QC_INT8, QC_FP32, .encode = encode_coefficients};
    const qc_float_mode caller = qc_enter_float_mode();
    const size_t bytes = qc_float_bytes(in_type);
    const size_t most = qc_min(qc_hinted_block(hints, ROTATED_BATCH), ROTATED_BATCH);
    const size_t ahead = qc_hinted_prefetch(hints, most * bytes);
    block_writer writer;
    open_writer(&writer, codes, hints);
    while (elements >= group || is_one_piece(elements)) {
        group = qc_min(group, elements);
        group_batch batch;
        batch.groups =
            qc_min(qc_min(elements, qc_max(most, group)) >> __builtin_ctzl(group), BATCH_GROUPS);
        batch.group_share = (size_t)QC_MAX_GROUP * BLOCK >> __builtin_ctzl(group);
        batch.prefetch_bytes = 0;
        const size_t count = batch.groups * group;
        vfloat coefficients[ROTATED_BATCH / LANES];
        rotate(coefficients, in, count, group, ahead);
        measure_coefficients(&batch, (uint8_t *)coefficients, group / BLOCK);
        scales = choose_coefficient_scales(&batch, scales, QC_MX_CEIL);
        encode_batch(next_output(&writer), (uint8_t *)coefficients, &batch, group / BLOCK,
                     writer.mode, &int8);
        advance_writer(&writer, count);
        in += count * bytes;
        elements -= count;
    }
    uint8_t *rest = close_writer(&writer);
    if (elements)
        qc_kernels_for(QC_ISA_SCALAR)
            ->quantize[QC_INT8R_PT][in_type](rest, scales, in, elements, (uint32_t)group,
                                             QC_MX_CEIL, 0);
    qc_leave_float_mode(caller);
}

/* ---- Summing ---- */

/* The inputs of a sum, and the group that it has reached. */
typedef struct rotated_sum {
    const qc_source *inputs;
    int input_count;
    size_t first, group_index;
    size_t prefetch_bytes;
} rotated_sum;

/* Sums the inputs' coefficients in `blocks` blocks, from element `at` on. Returns false if a scale
 * is so large that the oracle must do the group. The sum need not start from +0 as other sums do,
 * because the inverse transform turns -0 into +0 anyway. */
TEMPLATE bool sum_span(vfloat *sums, rotated_sum sum, size_t at, size_t blocks) {
    const size_t count = blocks * BLOCK_VECTORS, held = qc_min(count, ROTATED_AT_ONCE);
    bool is_large = false;
    unrolled_for (size_t first = 0; first < count; first += held) {
        const float lead = qc_load_scale(sum.inputs->scales, QC_SCALE_PT, sum.group_index);
        const uint8_t *codes = (const uint8_t *)sum.inputs->data + at;
        if (!first) prefetch(codes, sum.prefetch_bytes, blocks * BLOCK);
        if (!first) is_large = __builtin_fabsf(lead) > QC_LARGEST_UNSHRUNK;
        unrolled_for (size_t i = first; i < first + held; i++)
            sums[i] = load_int8(codes + i * LANES) * lead;
        for (int input = 1; input < sum.input_count; input++) {
            const float scale =
                qc_load_scale(sum.inputs[input].scales, QC_SCALE_PT, sum.group_index);
            codes = (const uint8_t *)sum.inputs[input].data + at;
            if (!first) prefetch(codes, sum.prefetch_bytes, blocks * BLOCK);
            if (!first) is_large |= __builtin_fabsf(scale) > QC_LARGEST_UNSHRUNK;
            unrolled_for (size_t i = first; i < first + held; i++)
                sums[i] += load_int8(codes + i * LANES) * scale;
        }
    }
    return !is_large;
}

/* Returns false if a finite value exceeds the largest fp16. A NaN cannot mask such a value, because
 * after the transform a group with one NaN is all NaN. */
TEMPLATE bool fits_fp16(const vfloat *values, size_t blocks) {
    vint largest = {0};
    fully_unrolled_for (size_t i = 0; i < blocks * BLOCK_VECTORS; i++)
        largest = max_int(largest, (vint)values[i] & MAGNITUDE_BITS);
    return !any_negative(((vint)splat(65504) - largest) & (largest - EXPONENT_BITS));
}

/* Turns coefficients into values and stores them. If the output is fp16 and a value is too large
 * for fp16, returns false and stores nothing. */
TEMPLATE bool finish_span(uint8_t *out, vfloat *sums, size_t blocks, size_t span, store_mode mode,
                          qc_type out_type) {
    turn_span_back(sums, blocks, span);
    if (out_type == QC_FP16 && !fits_fp16(sums, blocks)) return false;
    order_span(sums, blocks, out_type);
    unrolled_for (size_t i = 0; i < blocks; i++)
        store_block(out + i * block_bytes(out_type), sums + i * BLOCK_VECTORS, mode,
                    (sum_kind){QC_BF16, out_type, .arithmetic = LITERAL});
    return true;
}

TEMPLATE bool sum_small_group(uint8_t *out, rotated_sum sum, size_t blocks, store_mode mode,
                              qc_type out_type) {
    vfloat sums[SPAN_VECTORS];
    return sum_span(sums, sum, sum.first, blocks) &&
           finish_span(out, sums, blocks, 0, mode, out_type);
}

TEMPLATE bool sum_large_group(uint8_t *out, rotated_sum sum, size_t group, store_mode mode,
                              qc_type out_type) {
    vfloat all[QC_MAX_GROUP / LANES], sums[SPAN_VECTORS];
    for (size_t at = 0; at < group; at += SPAN) {
        if (!sum_span(sums, sum, sum.first + at, SPAN_BLOCKS)) return false;
        fully_unrolled_for (size_t i = 0; i < SPAN_VECTORS; i++)
            all[at / LANES + i] = sums[i];
    }
    for (size_t distance = group / 2; distance >= SPAN; distance /= 2)
        butterflies_in_memory(all, group / LANES, distance / LANES);
    for (size_t at = 0; at < group; at += SPAN, out += SPAN_BLOCKS * block_bytes(out_type)) {
        fully_unrolled_for (size_t i = 0; i < SPAN_VECTORS; i++)
            sums[i] = all[at / LANES + i];
        if (!finish_span(out, sums, SPAN_BLOCKS, at / SPAN, mode, out_type)) return false;
    }
    return true;
}

__attribute__((noinline)) static void sum_by_scalar(uint8_t *out, rotated_sum sum, size_t length,
                                                    qc_type out_type) {
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < sum.input_count; i++)
        inputs[i] = (qc_source){(const uint8_t *)sum.inputs[i].data + sum.first,
                                (const uint8_t *)sum.inputs[i].scales + 4 * sum.group_index};
    qc_kernels_for(QC_ISA_SCALAR)
        ->reduce[QC_INT8R_PT][out_type](out, inputs, sum.input_count, length, QC_MAX_GROUP, 0);
}

TEMPLATE void reduce_rotated(void *out, const qc_source *inputs, int input_count, size_t elements,
                             size_t group, unsigned hints, qc_type out_type) {
    const qc_float_mode caller = qc_enter_float_mode();
    rotated_sum sum = {inputs, input_count, .prefetch_bytes = prefetch_distance(hints)};
    block_writer writer;
    open_writer(&writer, out, hints);
    const store_mode mode = writer.mode;
    for (; sum.first < elements; sum.first += group, sum.group_index++) {
        group = qc_min(group, elements - sum.first);
        uint8_t *next = next_output(&writer);
        bool done = false;
        if (group == SPAN)
            done = sum_small_group(next, sum, SPAN_BLOCKS, mode, out_type);
        else if (group == SPAN / 2)
            done = sum_small_group(next, sum, 2, mode, out_type);
        else if (group == BLOCK)
            done = sum_small_group(next, sum, 1, mode, out_type);
        else if (is_one_piece(group))
            done = sum_large_group(next, sum, group, mode, out_type);
        if (!done) sum_by_scalar(next, sum, group, out_type);
        advance_writer(&writer, group * qc_float_bytes(out_type));
    }
    close_writer(&writer);
    qc_leave_float_mode(caller);
}

/* ---- The kernels ---- */

#define DEFINE_QUANTIZE(name, encoding, type, scale_mode, in_type)                                 \
    static void name##_rotate(vfloat *out, const uint8_t *in, size_t elements, size_t group,       \
                              size_t prefetch_bytes) {                                             \
        rotate_groups(out, in, elements, group, prefetch_bytes, in_type);                          \
    }                                                                                              \
    static void name(void *codes, void *scales, const void *in, size_t elements, uint32_t group,   \
                     qc_mx_rule rule, unsigned hints) {                                            \
        (void)rule;                                                                                \
        quantize_rotated(codes, scales, in, elements, group, hints, in_type, name##_rotate);       \
    }
EACH_ROTATED_QUANTIZE(DEFINE_QUANTIZE)

#define DEFINE_REDUCE(name, encoding, type, scale_mode, out_type)                                  \
    static void name(void *out, const qc_source *inputs, int count, size_t elements,               \
                     uint32_t group, unsigned hints) {                                             \
        reduce_rotated(out, inputs, count, elements, group, hints, out_type);                      \
    }
EACH_ROTATED_REDUCE(DEFINE_REDUCE)

void FOR_VARIANT(qc_fill_rotated)(qc_kernels *table) {
    EACH_ROTATED_QUANTIZE(SET_QUANTIZE)
    EACH_ROTATED_REDUCE(SET_REDUCE)
}
