/* What reduce and cast kernels share: runs of groups, the choice of loop, and the last block. */
#ifndef QC_SIMD_TEMPLATE_REDUCE_H
#define QC_SIMD_TEMPLATE_REDUCE_H

#include "simd/float_mode.h"
#include "simd/template/scales.h"

typedef struct reduce_parts {
    qc_type type, out_type;
    qc_scale scale_mode;
    scales_fn *load_scales; /* NULL for floats, which have no literal loop either */
    sum_fn *literal;
    sum_fn *any_count, *by_count[MOST_UNROLLED_INPUTS + 1]; /* for ordinary scales */
} reduce_parts;

/* These two load the run's scales, and return the loop to use with them. */
static sum_fn *literal_loop(sum_run *run, size_t blocks, const reduce_parts *reducer) {
    load_literal_scales(run, blocks, reducer->scale_mode);
    return reducer->literal;
}

TEMPLATE sum_fn *fastest_loop(sum_run *run, size_t blocks, const reduce_parts *reducer) {
    if (reducer->load_scales && !reducer->load_scales(run, blocks))
        return literal_loop(run, blocks, reducer);
    const int count = run->input_count;
    sum_fn *unrolled = count <= MOST_UNROLLED_INPUTS ? reducer->by_count[count] : NULL;
    return unrolled ? unrolled : reducer->any_count;
}

/* Buffered stores leave in bursts, which are kept short so that loads go on meanwhile. */
enum { BUFFERED_BLOCKS = 16 };

TEMPLATE void write_run(block_writer *writer, sum_run *run, size_t blocks,
                        const reduce_parts *reducer) {
    sum_fn *sum = fastest_loop(run, blocks, reducer);
    for (size_t block = 0; block < blocks;) {
        const size_t end = writer->buffered ? qc_min(blocks, block + BUFFERED_BLOCKS) : blocks;
        while (!sum(next_output(writer), run, block, end))
            sum = literal_loop(run, blocks, reducer);
        advance_writer(writer, (end - block) * BLOCK * qc_float_bytes(reducer->out_type));
        block = end;
    }
}

/* Goes through padded copies, so that no byte past a buffer's end is touched. */
__attribute__((noinline)) static void sum_short_block(uint8_t *out, sum_run *run, size_t elements,
                                                      const reduce_parts *reducer) {
    sum_fn *sum = reducer->literal ? literal_loop(run, 1, reducer) : reducer->any_count;
    const size_t bytes = block_bytes(reducer->type);
    float padded[QC_MAX_RANKS][BLOCK], sums[BLOCK];
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < run->input_count; i++) {
        memset(padded[i], 0, sizeof padded[i]);
        memcpy(padded[i], (const uint8_t *)run->inputs[i].data + run->first_block * bytes,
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

static void reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                   uint32_t group, unsigned hints, const reduce_parts *reducer) {
    const qc_float_mode caller = qc_enter_float_mode();
    block_writer writer;
    open_writer(&writer, out, hints);
    sum_run run;
    run.inputs = inputs;
    run.input_count = input_count;
    run.group_shift = __builtin_ctz(group / BLOCK);
    run.prefetching = hints & QC_HINT_PREFETCH;
    run.mode = writer.mode;

    const size_t blocks = elements / BLOCK;
    const size_t run_blocks =
        reducer->load_scales ? run_groups(input_count) << run.group_shift : blocks;
    for (run.first_block = 0; run.first_block < blocks; run.first_block += run_blocks)
        write_run(&writer, &run, qc_min(run_blocks, blocks - run.first_block), reducer);

    uint8_t *rest = close_writer(&writer);
    run.first_block = blocks;
    if (elements % BLOCK) sum_short_block(rest, &run, elements % BLOCK, reducer);
    qc_leave_float_mode(caller);
}

#endif
