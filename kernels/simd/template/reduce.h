/* What reduce and cast kernels share: runs of groups, the choice of loop, and the last block. */
#ifndef QC_SIMD_TEMPLATE_REDUCE_H
#define QC_SIMD_TEMPLATE_REDUCE_H

#include "simd/float_mode.h"
#include "simd/template/scales.h"

/* All counts beyond the unrolled ones share a loop. */
#define COUNT_INDEX(count) ((count) > MOST_UNROLLED_INPUTS ? MOST_UNROLLED_INPUTS + 1 : (count))

typedef struct reduce_parts {
    qc_type type, out_type;
    qc_scale scale_mode;
    scales_fn *load_scales;   /* NULL for floats, which have no literal loop either */
    sum_fn *literal, *lifted; /* the second is NULL where subnormals are fast */
    sum_fn *by_count[COUNT_INDEX(QC_MAX_RANKS) + 1]; /* for ordinary scales */
} reduce_parts;

/* These two load the run's scales, and return the loop to use with them. */
static sum_fn *literal_loop(sum_run *run, size_t blocks, const reduce_parts *reducer) {
    load_literal_scales(run, blocks, reducer->scale_mode);
    return reducer->literal;
}

TEMPLATE sum_fn *fastest_loop(sum_run *run, size_t blocks, const reduce_parts *reducer) {
    if (!reducer->load_scales || reducer->load_scales(run, blocks))
        return reducer->by_count[COUNT_INDEX(run->input_count)];
    sum_fn *literal = literal_loop(run, blocks, reducer);
    return reducer->lifted && lift_scales(run, blocks, reducer->type) ? reducer->lifted : literal;
}

/* Buffered stores leave in bursts, which are kept short so that loads go on meanwhile. */
enum { BUFFERED_BLOCKS = 8 };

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
    sum_fn *sum = reducer->literal ? literal_loop(run, 1, reducer) : fastest_loop(run, 1, reducer);
    const size_t bytes = block_bytes(reducer->type);
    float padded[QC_MAX_RANKS][BLOCK], sums[BLOCK];
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < run->input_count; i++) {
        clear_block(padded[i]);
        copy_few(padded[i], (const uint8_t *)run->inputs[i].data + run->first_block * bytes,
                 (elements * bytes + BLOCK - 1) / BLOCK);
        inputs[i].data = padded[i];
    }
    const qc_source *originals = run->inputs;
    run->inputs = inputs;
    run->first_block = 0;
    run->mode = CACHED;
    sum((uint8_t *)sums, run, 0, 1);
    run->inputs = originals;
    copy_few(out, sums, elements * qc_float_bytes(reducer->out_type));
}

/* Below this, two short blocks cost more than loads and stores that straddle lines. */
enum { LEAST_REALIGNED_ELEMENTS = 8192 };

/* Floats have no groups, so their blocks may start anywhere. Gives the number of elements after
 * which every buffer is at the start of a line, or 0 if there is none. */
TEMPLATE size_t elements_to_line(const void *out, const sum_run *run, const reduce_parts *reducer) {
    const size_t in_bytes = qc_float_bytes(reducer->type),
                 out_bytes = qc_float_bytes(reducer->out_type);
    const size_t head =
        qc_max(-(uintptr_t)run->inputs->data % QC_CACHE_LINE >> __builtin_ctzl(in_bytes),
               -(uintptr_t)out % QC_CACHE_LINE >> __builtin_ctzl(out_bytes));
    uintptr_t starts = (uintptr_t)out + head * out_bytes;
    for (int i = 0; head && i < run->input_count; i++)
        starts |= (uintptr_t)run->inputs[i].data + head * in_bytes;
    return starts % QC_CACHE_LINE ? 0 : head;
}

/* Sums the first elements of floats, and points the run at the rest, through `moved`. */
static void sum_head(uint8_t *out, sum_run *run, size_t elements, qc_source *moved,
                     const reduce_parts *reducer) {
    run->first_block = 0;
    sum_short_block(out, run, elements, reducer);
    for (int i = 0; i < run->input_count; i++)
        moved[i].data =
            (const uint8_t *)run->inputs[i].data + elements * qc_float_bytes(reducer->type);
    run->inputs = moved;
}

static void reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                   uint32_t group, unsigned hints, const reduce_parts *reducer) {
    const qc_float_mode caller = qc_enter_float_mode();
    sum_run run;
    run.inputs = inputs;
    run.input_count = input_count;
    run.group_shift = __builtin_ctz(group / BLOCK);
    run.prefetch_bytes = prefetch_distance(hints);

    qc_source moved[QC_MAX_RANKS];
    const bool may_realign = !reducer->load_scales && elements >= LEAST_REALIGNED_ELEMENTS;
    const size_t head = may_realign ? elements_to_line(out, &run, reducer) : 0;
    if (head) sum_head(out, &run, head, moved, reducer);
    elements -= head;

    block_writer writer;
    open_writer(&writer, (uint8_t *)out + head * qc_float_bytes(reducer->out_type), hints);
    run.mode = writer.mode;

    const size_t blocks = elements / BLOCK;
    const size_t longest_run = run_groups(input_count) * group;
    const size_t run_elements =
        qc_min(qc_max(qc_hinted_block(hints, longest_run), group), longest_run);
    const size_t run_blocks = reducer->load_scales ? run_elements / BLOCK : blocks;
    for (run.first_block = 0; run.first_block < blocks; run.first_block += run_blocks)
        write_run(&writer, &run, qc_min(run_blocks, blocks - run.first_block), reducer);

    uint8_t *rest = close_writer(&writer);
    run.first_block = blocks;
    if (elements % BLOCK) sum_short_block(rest, &run, elements % BLOCK, reducer);
    qc_leave_float_mode(caller);
}

#endif
