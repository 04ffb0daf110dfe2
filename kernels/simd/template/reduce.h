/* The outer loop of the reduce and cast kernels. It cuts a call into runs of up to 256 groups. For
 * each run, scales.h widens the scales to fp32, and sum.h adds the inputs in blocks of 32 elements.
 *
 * If a run's scales are all ordinary (of a magnitude from 2^-94 to 2^94), a fast loop sums the run.
 * That loop takes shortcuts which do not change the result: FMA for power-of-two scales, and a
 * cheaper rounding to bf16 (round.h). With AVX2 it also decodes an e4m3 NaN as a number, and
 * reports afterwards that it saw one.
 *
 * A run with such a NaN, or with other scales, takes the slow "literal" loop, which follows the
 * definition exactly. Tiny scales take the "lifted" loop (lift.h), which avoids subnormals.
 * configs/cliffs.ini times the input counts, offsets and lengths at which a loop could be slow. */
#ifndef QC_SIMD_TEMPLATE_REDUCE_H
#define QC_SIMD_TEMPLATE_REDUCE_H

#include "simd/float_mode.h"
#include "simd/template/scales.h"

/* Maps a number of inputs to its index in `by_count`. All numbers above MOST_UNROLLED_INPUTS share
 * one index. */
#define COUNT_INDEX(count) ((count) > MOST_UNROLLED_INPUTS ? MOST_UNROLLED_INPUTS + 1 : (count))

typedef struct reduce_parts {
    qc_type type, out_type;
    qc_scale scale_mode;
    scales_fn *load_scales;   /* this and `literal` are NULL for floats, which have no scales */
    sum_fn *literal, *lifted; /* slow loops; `lifted`, for tiny scales, is NULL on Arm */
    sum_fn *by_count[COUNT_INDEX(QC_MAX_RANKS) + 1]; /* the fast loops, by number of inputs */
} reduce_parts;

static void load_literal_scales(sum_run *run, size_t blocks, qc_scale scale_mode) {
    const size_t groups = groups_in(run, blocks);
    load_scales(run, groups, scale_mode, 0);
    if (scale_mode == QC_SCALE_PT) return;
    /* load_scales() turned the stored mx scale 0 into 0.0, and 255 into infinity. Setting the top
     * mantissa bit corrects them to 2^-127 and NaN. */
    for (size_t input = 0; input < (size_t)run->input_count; input++) {
        float *scales = run->scales + input * run_groups(run->input_count);
        for (size_t i = 0; i < groups; i += LANES) {
            vint bits = load_vector(scales + i);
            bits |= ((bits == 0) | (bits == EXPONENT_BITS)) & 1 << 22;
            memcpy(scales + i, &bits, sizeof bits);
        }
    }
}

/* Returns the threshold, as fp32 bits, below which a scale counts as tiny. A tiny scale meets two
 * conditions. Its product with the smallest nonzero code is subnormal, and therefore slow. Its
 * group's values are at most about QC_PT_LEAST_AMAX (2^-110). */
TEMPLATE vint least_unlifted(qc_type type) {
    return min_int((vint)splat(0x1p-126f / least_code_value(type)),
                   (vint)splat(QC_PT_LEAST_AMAX / qc_pt_target(type)) + 1);
}

/* If some of the run's scales are tiny and none exceeds LARGEST_LIFTABLE, multiplies them all by
 * 2^LIFT for the lifted loop and returns true. Otherwise changes nothing. */
static bool lift_scales(sum_run *run, size_t blocks, qc_type type) {
    const size_t groups = groups_in(run, blocks), stride = run_groups(run->input_count);
    const float *const end = run->scales + (size_t)run->input_count * stride;
    const vint least = least_unlifted(type);
    vint tiny = {0}, large = {0};
    for (const float *scales = run->scales; scales < end; scales += stride) {
        for (size_t i = 0; i < groups; i += LANES) {
            const vint magnitude =
                load_vector(scales + i) & MAGNITUDE_BITS & first_lanes(groups - i);
            tiny |= (magnitude - least) & -magnitude;
            large |= LARGEST_LIFTABLE - magnitude;
        }
    }
    if (!any_negative(tiny) || any_negative(large)) return false;
    for (float *scales = run->scales; scales < end; scales += stride) {
        for (size_t i = 0; i < groups; i += LANES) {
            const vint lifted = lift(load_vector(scales + i) & first_lanes(groups - i),
                                     LIFT + decoded_exponent(type));
            memcpy(scales + i, &lifted, sizeof lifted);
        }
    }
    return true;
}

/* Loads the scales as their exact fp32 values, with no factor folded in. Returns the literal loop,
 * which is slow but right for any scales and codes. */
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

/* When the writer buffers its output, the buffer is drained after this many blocks. The number is
 * small so that the stores overlap with the next loads. */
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

/* Sums less than a block through padded copies, so that no byte past a buffer's end is touched. */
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

/* A sum of floats with at least this many elements first sums a few elements separately, so that
 * the rest start on a cache line. For a shorter sum, the extra work would cost more than the
 * misaligned loads and stores. */
enum { LEAST_REALIGNED_ELEMENTS = 8192 };

/* Returns how many elements to skip so that the output and every input start on a cache line, or 0
 * if no number does that. Only floats can skip elements, since they have no groups. */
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

/* Sums the first `elements` floats, and advances the run's inputs past them. The advanced pointers
 * are stored in `moved`. */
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

/* ---- Compiling a kernel's loops ---- */

#define DEFINE_SUM(name, least, most, ...)                                                         \
    static bool name(uint8_t *out, const sum_run *run, size_t block, size_t end) {                 \
        return sum_blocks(out, run, block, end, least, most, (sum_kind){__VA_ARGS__});             \
    }

/* Calls X(name, least, most) for each range of input counts that has its own loop. The loops share
 * their source and compile slowly with sanitizers, so those builds have only three. */
#ifdef QC_SANITIZED
#define EACH_RANGE(X, ...)                                                                         \
    X(1, 1, 1, __VA_ARGS__) X(few, 2, 3, __VA_ARGS__) X(many, 4, QC_MAX_RANKS, __VA_ARGS__)
#else
#define EACH_RANGE(X, ...)                                                                         \
    X(1, 1, 1, __VA_ARGS__)                                                                        \
    X(2, 2, 2, __VA_ARGS__)                                                                        \
    X(3, 3, 3, __VA_ARGS__)                                                                        \
    X(4, 4, 4, __VA_ARGS__)                                                                        \
    X(few, 5, 7, __VA_ARGS__) X(8, 8, 8, __VA_ARGS__) X(many, 9, QC_MAX_RANKS, __VA_ARGS__)
#endif
#define DEFINE_RANGE(range, least, most, name, ...)                                                \
    DEFINE_SUM(name##_sum_##range, least, most, __VA_ARGS__)
#define LIST_RANGE(range, least, most, name) [(least)... COUNT_INDEX(most)] = name##_sum_##range,

#define DEFINE_REDUCE(name, type, scale_mode, out_type, how, load, literal, lifted)                \
    EACH_RANGE(DEFINE_RANGE, name, type, out_type, .arithmetic = (how))                            \
    static void name(void *out, const qc_source *inputs, int count, size_t elements,               \
                     uint32_t group, unsigned hints) {                                             \
        static const reduce_parts self = {                                                         \
            type, out_type, scale_mode, load, literal, lifted, {EACH_RANGE(LIST_RANGE, name)}};    \
        reduce(out, inputs, count, elements, group, hints, &self);                                 \
    }

#endif
