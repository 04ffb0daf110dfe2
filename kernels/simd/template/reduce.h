/* What all reduce and cast kernels share: runs of groups, their scales, and the last short block.
 */
#ifndef QC_SIMD_TEMPLATE_REDUCE_H
#define QC_SIMD_TEMPLATE_REDUCE_H

#include "simd/float_mode.h"
#include "simd/template/sum.h"

typedef struct reduce_parts {
    qc_type type, out_type;
    qc_scale scale_mode;
    sum_fn *any_count, *by_count[MOST_UNROLLED_INPUTS + 1]; /* for ordinary scales */
    sum_fn *literal;
} reduce_parts;

/* A scale is ordinary up to 2^111, where no product overflows; a pt scale must also be zero or at
 * least 2^-100, where neither a product nor the scale with the decoder's exponent underflows. */
enum { LARGEST_ORDINARY = (127 + 111) << 23, LEAST_ORDINARY_PT = (127 - 100) << 23 };

/* Gives the scales times 2^exponent, and makes a lane of `faults` negative unless it is ordinary.
 */
TEMPLATE vfloat widen_scales(vint stored, qc_scale scale_mode, int exponent, vint *faults) {
    if (scale_mode == QC_SCALE_MX) {
        *faults |= LARGEST_ORDINARY - (stored << 23);
        /* Code 0 is the subnormal with the top mantissa bit, which also makes a NaN of code 255. */
        const vint quiet = ((stored + 1) & 0x100) << 14;
        return (vfloat)(max_int((vint)((vbits)(stored + exponent) << 23), splat_int(1 << 22)) |
                        quiet);
    }
    const vint magnitude = stored & MAGNITUDE_BITS;
    *faults |= (LARGEST_ORDINARY - magnitude) | ((magnitude - LEAST_ORDINARY_PT) & -magnitude);
    return (vfloat)stored * power_of_two(exponent);
}

TEMPLATE bool load_scales_as(sum_run *run, size_t first_group, size_t groups, qc_scale scale_mode,
                             int exponent) {
    const bool is_mx = scale_mode == QC_SCALE_MX;
    const size_t bytes = is_mx ? 1 : sizeof(float);
    vint faults = {0};
    for (int input = 0; input < run->input_count; input++) {
        const uint8_t *in = (const uint8_t *)run->inputs[input].scales + first_group * bytes;
        float *out = run->scales[input];
        if (run->prefetching) prefetch(in, RUN_GROUPS * bytes, RUN_GROUPS * bytes);
        size_t i = 0;
        for (; i + LANES <= groups; i += LANES) {
            const vint stored = is_mx ? load_widened_bytes(in + i) : load_vector(in + i * bytes);
            const vfloat scales = widen_scales(stored, scale_mode, exponent, &faults);
            memcpy(out + i, &scales, sizeof scales);
        }
        for (; i < groups; i++) {
            const uint32_t stored = is_mx ? in[i] : qc_float_bits(qc_load_float(in, QC_FP32, i));
            out[i] = widen_scales(splat_int((int32_t)stored), scale_mode, exponent, &faults)[0];
        }
    }
    return !any_negative(faults);
}

/* True if all are ordinary. If not, they are right only for an exponent of 0. */
static bool load_scales(sum_run *run, size_t first_group, size_t groups, qc_scale scale_mode,
                        int exponent) {
    if (scale_mode == QC_SCALE_MX)
        return load_scales_as(run, first_group, groups, QC_SCALE_MX, exponent);
    return load_scales_as(run, first_group, groups, QC_SCALE_PT, exponent);
}

/* Loads the scales of some groups, and returns the fastest loop that is right for them. */
TEMPLATE sum_fn *prepare_run(sum_run *run, size_t first_group, size_t groups,
                             const reduce_parts *reducer) {
    if (!qc_is_float(reducer->type) && !load_scales(run, first_group, groups, reducer->scale_mode,
                                                    decoded_exponent(reducer->type))) {
        load_scales(run, first_group, groups, reducer->scale_mode, 0);
        return reducer->literal;
    }
    const int count = run->input_count;
    sum_fn *unrolled = count <= MOST_UNROLLED_INPUTS ? reducer->by_count[count] : NULL;
    return unrolled ? unrolled : reducer->any_count;
}

/* Goes through padded copies, so that no byte past a buffer's end is touched. */
__attribute__((noinline)) static void sum_short_block(uint8_t *out, sum_run *run, size_t block,
                                                      size_t elements,
                                                      const reduce_parts *reducer) {
    sum_fn *sum = prepare_run(run, block * run->group_share / QC_MAX_GROUP, 1, reducer);
    const size_t bytes = block_bytes(reducer->type);
    float padded[QC_MAX_RANKS][BLOCK], sums[BLOCK];
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < run->input_count; i++) {
        memset(padded[i], 0, sizeof padded[i]);
        memcpy(padded[i], (const uint8_t *)run->inputs[i].data + block * bytes,
               (elements * bytes + BLOCK - 1) / BLOCK);
        inputs[i].data = padded[i];
    }
    const qc_source *originals = run->inputs;
    run->inputs = inputs;
    run->first_block = 0;
    run->mode = CACHED;
    sum((uint8_t *)sums, run, 0, 1);
    run->inputs = originals;
    memcpy(out, sums, elements * qc_float_bytes(reducer->out_type));
}

/* Staged stores leave in bursts, which are kept short so that loads go on meanwhile. */
enum { STAGED_BLOCKS = 16 };

static void reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                   uint32_t group, unsigned hints, const reduce_parts *reducer) {
    const qc_float_mode caller = qc_enter_float_mode();
    block_writer writer;
    open_writer(&writer, out, hints);
    sum_run run;
    run.inputs = inputs;
    run.input_count = input_count;
    run.prefetching = hints & QC_HINT_PREFETCH;
    run.mode = writer.mode;
    const int shift = __builtin_ctz(group / BLOCK);
    run.group_share = QC_MAX_GROUP >> shift;

    const size_t blocks = elements / BLOCK;
    const size_t run_blocks = qc_is_float(reducer->type) ? blocks : (size_t)RUN_GROUPS << shift;
    for (size_t block = 0; block < blocks;) {
        const size_t end = smaller(blocks, block + run_blocks);
        sum_fn *sum = prepare_run(&run, block >> shift, ((end - block - 1) >> shift) + 1, reducer);
        for (run.first_block = block; block < end;) {
            const size_t stop = writer.staged ? smaller(end, block + STAGED_BLOCKS) : end;
            sum(next_output(&writer), &run, block, stop);
            advance_writer(&writer, (stop - block) * block_bytes(reducer->out_type));
            block = stop;
        }
    }
    uint8_t *rest = close_writer(&writer);
    if (elements % BLOCK) sum_short_block(rest, &run, blocks, elements % BLOCK, reducer);
    qc_leave_float_mode(caller);
}

#endif
