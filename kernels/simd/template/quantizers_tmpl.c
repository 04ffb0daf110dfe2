/* The quantizers. Each reads a batch of groups twice: to find their maxima, and to encode them. */
#include VARIANT_HEADER

#include "simd/template/quantize.h"

/* The default bytes of input in a batch. Three batches are in L1 at once: one being prefetched, one
 * being searched for its maxima, and one being encoded. */
enum { BATCH_BYTES = 4096 };
_Static_assert((int)QC_MAX_GROUP <= BUFFER_BYTES, "the buffer holds a group's codes");

/* Quantizes a short group through padded copies, so that no byte past a buffer's end is touched. */
__attribute__((noinline)) static void quantize_short_group(uint8_t *codes, uint8_t *scale,
                                                           const uint8_t *in, size_t elements,
                                                           qc_mx_rule rule,
                                                           const quantize_parts *quantizer) {
    const size_t blocks = (elements + BLOCK - 1) / BLOCK;
    const size_t in_bytes = elements * qc_float_bytes(quantizer->in_type);
    _Alignas(VECTOR_BYTES) uint8_t padded[(QC_MAX_GROUP + BLOCK) * sizeof(float)];
    uint8_t padded_codes[QC_MAX_GROUP];
    copy_few(padded, in, in_bytes);
    clear_block(padded + in_bytes);

    group_batch batch;
    batch.groups = batch.group_share = 1;
    batch.prefetch_bytes = 0;
    quantizer->measure(&batch, padded, blocks);
    quantizer->choose(&batch, scale, rule);
    encode_batch(padded_codes, padded, &batch, blocks, CACHED, quantizer);
    copy_few(codes, padded_codes, (elements * block_bytes(quantizer->type) + BLOCK - 1) / BLOCK);
}

/* Each batch's scales are chosen while the previous batch is still to be encoded. That order hides
 * the latency of the division that computes a scale. */
static void quantize(void *codes, uint8_t *scales, const uint8_t *in, size_t elements,
                     uint32_t group, qc_mx_rule rule, unsigned hints,
                     const quantize_parts *quantizer) {
    /* Do not flush subnormals for fp16 input. Every fp16 is normal once widened to fp32, so
     * flushing would gain nothing, and QEMU would wrongly flush fp16's own subnormals. */
    const bool flushes = quantizer->in_type != QC_FP16;
    const qc_float_mode caller = qc_enter_flushing_mode(flushes);
    block_writer writer;
    open_writer(&writer, codes, hints);
    const size_t group_blocks = group / BLOCK;
    const size_t group_bytes = group_blocks * block_bytes(quantizer->in_type);
    const size_t usual = BATCH_BYTES >> __builtin_ctzl(qc_float_bytes(quantizer->in_type));
    const size_t batch_elements =
        qc_min(qc_max(qc_hinted_block(hints, usual), group), BUFFER_BYTES);
    const size_t most_groups = qc_min(BATCH_GROUPS, batch_elements >> __builtin_ctz(group));

    group_batch batches[2], *ready = NULL;
    for (size_t left = elements >> __builtin_ctz(group); left || ready;) {
        group_batch *next = left ? &batches[ready == batches] : NULL;
        const size_t ready_bytes = ready ? ready->groups * group_bytes : 0;
        if (next) {
            next->groups = qc_min(left, most_groups);
            next->group_share = QC_MAX_GROUP >> __builtin_ctzl(group_blocks);
            /* The pass that finds maxima is limited by its loads. So the encoding pass prefetches
             * that pass's input, two batches ahead, even if the input is already in L2. */
            size_t lead_bytes = left > 2 * most_groups ? 2 * most_groups * group_bytes : 0;
            /* Streaming stores imply that the input comes from main memory, so prefetch four
             * batches ahead. Two would leave too little time, since the maxima are already found
             * one batch ahead. */
            if (hints & QC_HINT_PREFETCH)
                lead_bytes = (hints & QC_HINT_STREAM ? 4 : 2) *
                             qc_max(most_groups * group_bytes, BATCH_BYTES);
            next->prefetch_bytes = qc_hinted_prefetch(hints, lead_bytes);
            quantizer->measure(next, in + ready_bytes, group_blocks);
            scales = quantizer->choose(next, scales, rule);
            left -= next->groups;
        }
        if (ready) {
            encode_batch(next_output(&writer), in, ready, group_blocks, writer.mode, quantizer);
            advance_writer(&writer, ready->groups * group_blocks * block_bytes(quantizer->type));
            in += ready_bytes;
        }
        ready = next;
    }
    uint8_t *rest = close_writer(&writer);
    const size_t short_elements = elements & (group - 1);
    if (short_elements) quantize_short_group(rest, scales, in, short_elements, rule, quantizer);
    qc_leave_flushing_mode(caller, flushes);
}

DEFINE_MEASURE(measure_fp32, QC_FP32)
DEFINE_MEASURE(measure_fp16, QC_FP16)
DEFINE_MEASURE(measure_bf16, QC_BF16)

static measure_fn *const measure_by_type[QC_FLOAT_TYPES] = {
    [QC_FP32] = measure_fp32, [QC_FP16] = measure_fp16, [QC_BF16] = measure_bf16};

#define DEFINE_QUANTIZE(name, encoding, type, scale_mode, in_type)                                 \
    DEFINE_CHOOSE(name##_choose, type, scale_mode, in_type)                                        \
    DEFINE_ENCODE(name##_encode, type, scale_mode, in_type, false)                                 \
    DEFINE_ENCODE(name##_tiny, type, scale_mode, in_type, true)                                    \
    static void name(void *codes, void *scales, const void *in, size_t elements, uint32_t group,   \
                     qc_mx_rule rule, unsigned hints) {                                            \
        encode_fn *tiny =                                                                          \
            has_tiny_groups(type, scale_mode, in_type) ? name##_tiny : name##_encode;              \
        const quantize_parts self = {type,          in_type,       measure_by_type[in_type],       \
                                     name##_choose, name##_encode, tiny};                          \
        quantize(codes, scales, in, elements, group, rule, hints, &self);                          \
    }
EACH_SCALED_QUANTIZE(DEFINE_QUANTIZE)

void FOR_VARIANT(qc_fill_quantizers)(qc_kernels *table) {
#ifdef OWN_HIF8_ENCODER
    prepare_hif8_encoder();
#endif
    EACH_SCALED_QUANTIZE(SET_QUANTIZE)
}
