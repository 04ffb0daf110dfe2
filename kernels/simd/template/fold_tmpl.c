/* The fold kernel: reductions whose inputs, arithmetic and output all have one type. */
#include VARIANT_HEADER

#include "simd/float_mode.h"
#include "simd/template/copy.h"

typedef double vdouble __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t vlong __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t vlong_bits __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vshort __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t vshort_bits __attribute__((vector_size(VECTOR_BYTES)));

/* Each iteration of the loop, called a step, reads this many bytes of every input, whatever the
 * type. */
enum { STEP_BYTES = BLOCK_VECTORS * VECTOR_BYTES };

/* ---- Integer arithmetic on lanes as wide as `type` ---- */

#define BY_WIDTH(type, if_16, if_32, if_64)                                                        \
    (qc_types[type].bits == 16   ? (vint)(if_16)                                                   \
     : qc_types[type].bits == 32 ? (vint)(if_32)                                                   \
                                 : (vint)(if_64))

TEMPLATE vint splat_wide(int64_t value, qc_type type) {
    return BY_WIDTH(type, (int16_t)value + (vshort){0}, splat_int((int32_t)value),
                    value + (vlong){0});
}

TEMPLATE vint add_wrapping(vint a, vint b, qc_type type) {
    return BY_WIDTH(type, (vshort_bits)a + (vshort_bits)b, (vbits)a + (vbits)b,
                    (vlong_bits)a + (vlong_bits)b);
}

TEMPLATE vint negative_lanes(vint a, qc_type type) {
    return BY_WIDTH(type, (vshort)a >> 15, a >> 31, (vlong)a < 0);
}

TEMPLATE vint larger(vint a, vint b, qc_type type) {
    return BY_WIDTH(type, max_halves(a, b), max_int(a, b),
                    select_lanes((vint)((vlong)a > (vlong)b), a, b));
}

/* ---- Maximum and minimum: both map values to integer keys, and take the largest key ---- */

/* Maps the bits of floats to signed integers that sort in the same order, with -0 below +0.
 * Applying it twice gives the floats back. */
TEMPLATE vint flip_negatives(vint bits, qc_type type) {
    const vint magnitude_bits = splat_wide(INT64_MAX >> (64 - qc_types[type].bits), type);
    return qc_is_integer(type) ? bits : bits ^ (negative_lanes(bits, type) & magnitude_bits);
}

/* Returns how many NaNs a type has of each sign. */
TEMPLATE int64_t nan_count(qc_type type) {
    return ((int64_t)1 << qc_types[type].fraction_bits) - 1;
}

/* Returns a key that is largest for the value which the reduction must pick. flip_negatives() puts
 * NaNs at both ends of the integer range. Subtracting nan_count() wraps the low ones around to the
 * top, so that any NaN beats every number. */
TEMPLATE vint key_of(vint bits, qc_type type, qc_reduction reduction) {
    const vint ordered = flip_negatives(bits, type);
    return add_wrapping(reduction == QC_REDUCE_MIN ? ~ordered : ordered,
                        splat_wide(-nan_count(type), type), type);
}

TEMPLATE vint value_of(vint key, qc_type type, qc_reduction reduction) {
    const vint ordered = add_wrapping(key, splat_wide(nan_count(type), type), type);
    return flip_negatives(reduction == QC_REDUCE_MIN ? ~ordered : ordered, type);
}

/* ---- Sums ---- */

TEMPLATE vint add(vint a, vint b, qc_type type) {
    if (qc_is_integer(type)) return add_wrapping(a, b, type);
    return type == QC_FP64 ? (vint)((vdouble)a + (vdouble)b) : (vint)((vfloat)a + (vfloat)b);
}

TEMPLATE vint multiply(vint a, double factor, qc_type type) {
    return type == QC_FP64 ? (vint)((vdouble)a * factor) : (vint)((vfloat)a * (float)factor);
}

TEMPLATE vint divide(vint a, int divisor, qc_type type) {
    if (type == QC_FP64) return (vint)((vdouble)a / (double)divisor);
    if (divisor & (divisor - 1)) return type == QC_INT32 ? a / divisor : (vint)((vlong)a / divisor);
    /* Integer division has no vector instruction, so a power of two uses a shift. A shift rounds
     * down, so divisor - 1 is first added to negative sums to round them toward zero. */
    const vint raised =
        add_wrapping(a, negative_lanes(a, type) & splat_wide(divisor - 1, type), type);
    const int shift = __builtin_ctz((unsigned)divisor);
    return type == QC_INT32 ? raised >> shift : (vint)((vlong)raised >> shift);
}

/* ---- The loop ---- */

typedef struct fold_run {
    const qc_source *inputs;
    int input_count;
    qc_formula formula;
    size_t prefetch_bytes;
    store_mode mode;
} fold_run;

/* Writes bytes `offset` to `end` of the result, which are whole steps, starting at `out`. */
typedef void fold_loop(uint8_t *out, const fold_run *run, size_t offset, size_t end);

TEMPLATE void fold_input(vint folded[BLOCK_VECTORS], fold_run run, int input, size_t offset,
                         bool is_first, qc_type type, qc_reduction reduction) {
    const uint8_t *in = (const uint8_t *)run.inputs[input].data + offset;
    const double factor = reduction == QC_REDUCE_PREMUL_SUM ? run.formula.factors[input] : 1;
    if (run.prefetch_bytes) prefetch(in, run.prefetch_bytes, STEP_BYTES);
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++) {
        vint value = load_vector(in + i * VECTOR_BYTES);
        if (reduction == QC_REDUCE_PREMUL_SUM) value = multiply(value, factor, type);
        if (qc_selects(reduction)) {
            const vint key = key_of(value, type, reduction);
            folded[i] = is_first ? key : larger(folded[i], key, type);
        } else {
            folded[i] = add(is_first ? splat_int(0) : folded[i], value, type);
        }
    }
}

TEMPLATE void fold_steps(uint8_t *out, fold_run run, size_t offset, size_t end, qc_type type,
                         qc_reduction reduction) {
    for (; offset < end; offset += STEP_BYTES, out += STEP_BYTES) {
        vint folded[BLOCK_VECTORS];
        fold_input(folded, run, 0, offset, true, type, reduction);
        for (int input = 1; input < run.input_count; input++)
            fold_input(folded, run, input, offset, false, type, reduction);
        unrolled_for (int i = 0; i < BLOCK_VECTORS; i++) {
            if (qc_selects(reduction)) folded[i] = value_of(folded[i], type, reduction);
            if (reduction == QC_REDUCE_MEAN)
                folded[i] = divide(folded[i], run.formula.divisor, type);
        }
        store_in_mode(out, folded, BLOCK_VECTORS, run.mode);
    }
}

#define DEFINE_LOOP(name, type, reduction)                                                         \
    static void name(uint8_t *out, const fold_run *run, size_t offset, size_t end) {               \
        fold_steps(out, *run, offset, end, type, reduction);                                       \
    }
EACH_FOLD(DEFINE_LOOP)

#define LIST_LOOP(name, type, reduction) [type][reduction] = (name),
static fold_loop *const loops[QC_TYPE_COUNT][QC_REDUCTION_COUNT] = {EACH_FOLD(LIST_LOOP)};

/* Folds less than a step through padded copies, so that no byte past a buffer's end is touched. */
static void fold_rest(uint8_t *out, fold_run run, size_t offset, size_t bytes, fold_loop *loop) {
    uint8_t padded[QC_MAX_RANKS][STEP_BYTES], folded[STEP_BYTES];
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < run.input_count; i++) {
        clear_block(padded[i]);
        copy_few(padded[i], (const uint8_t *)run.inputs[i].data + offset, bytes);
        inputs[i].data = padded[i];
    }
    run.inputs = inputs;
    run.mode = CACHED;
    loop(folded, &run, 0, STEP_BYTES);
    copy_few(out, folded, bytes);
}

static void fold(void *out, qc_type type, const qc_source *inputs, int input_count,
                 qc_formula formula, size_t elements, unsigned hints) {
    const qc_float_mode caller = qc_enter_float_mode();
    fold_loop *const loop = loops[type][formula.reduction];
    block_writer writer;
    open_writer(&writer, out, hints);
    const fold_run run = {inputs, input_count, formula, prefetch_distance(hints), writer.mode};

    const size_t bytes = qc_type_bytes(type, elements), whole = bytes - bytes % STEP_BYTES;
    for (size_t offset = 0; offset < whole;) {
        const size_t end = writer.buffered ? qc_min(whole, offset + BUFFER_BYTES) : whole;
        loop(next_output(&writer), &run, offset, end);
        advance_writer(&writer, end - offset);
        offset = end;
    }
    uint8_t *rest = close_writer(&writer);
    if (whole < bytes) fold_rest(rest, run, whole, bytes - whole, loop);
    qc_leave_float_mode(caller);
}

void FOR_VARIANT(qc_fill_fold)(qc_kernels *table) {
    if (OVERRIDES(QC_TYPE_NONE, QC_TYPE_NONE)) table->fold = fold;
}
