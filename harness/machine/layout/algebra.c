#include "machine/layout/algebra.h"

#include <inttypes.h>

static bool overflow(problem *why) {
    return fail(why, "the result overflows 64 bits");
}

/* Appends the pair shape:stride to a layout that has no nesting. A pair that is contiguous with the
 * last one is merged into it: 2:1 and then 4:2 give 8:1. The `leaves` array, of 64 pairs, cannot
 * fill up: each pair at least doubles the layout's size, which must fit 64 bits. */
static void push_merged(qc_layout *flat, uint64_t shape, uint64_t stride) {
    if (shape == 1) return;
    uint64_t next_stride;
    qc_leaf *last = flat->count ? &flat->leaves[flat->count - 1] : NULL;
    if (last && !__builtin_mul_overflow(last->shape, last->stride, &next_stride) &&
        next_stride == stride)
        last->shape *= shape;
    else
        flat->leaves[flat->count++] = (qc_leaf){shape, stride, 0, 0};
}

/* Completes a layout built by push_merged(). An empty layout becomes 1:0, and a layout of several
 * shape:stride pairs is put in parentheses. */
static void finish_flat(qc_layout *flat) {
    if (!flat->count) qc_layout_make(1, 0, flat);
    flat->leaves[0].opens = flat->leaves[flat->count - 1].closes = flat->count > 1;
}

void qc_layout_coalesce(const qc_layout *a, qc_layout *result) {
    result->count = 0;
    for (int i = 0; i < a->count; i++)
        push_merged(result, a->leaves[i].shape, a->leaves[i].stride);
    finish_flat(result);
}

void qc_layout_right_inverse(const qc_layout *a, qc_layout *result) {
    result->count = 0;
    for (uint64_t reached = 1;;) {
        uint64_t weight = 1;
        const qc_leaf *leaf = a->leaves, *end = leaf + a->count;
        for (; leaf < end && (leaf->shape == 1 || leaf->stride != reached); leaf++)
            weight *= leaf->shape;
        if (leaf == end) break;
        push_merged(result, leaf->shape, weight);
        reached *= leaf->shape;
    }
    finish_flat(result);
}

/* Copies the shape:stride pairs of `a` to `sorted` in order of stride, and returns their number.
 * Pairs of shape 1 or stride 0 are left out, since they add nothing to an offset. */
static int sort_by_stride(const qc_layout *a, qc_leaf *sorted) {
    int count = 0;
    for (int i = 0; i < a->count; i++) {
        if (a->leaves[i].shape == 1 || !a->leaves[i].stride) continue;
        int place = count++;
        for (; place && sorted[place - 1].stride > a->leaves[i].stride; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = a->leaves[i];
    }
    return count;
}

static uint64_t divide_up(uint64_t value, uint64_t divisor) {
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): divisors are products of nonzero numbers */
    return value ? (value - 1) / divisor + 1 : 0;
}

bool qc_layout_complement(const qc_layout *a, uint64_t extent, qc_layout *result, problem *why) {
    qc_leaf sorted[QC_LAYOUT_LEAVES];
    const int count = sort_by_stride(a, sorted);
    uint64_t covered = 1;
    result->count = 0;
    for (const qc_leaf *leaf = sorted; leaf < sorted + count; leaf++) {
        if (leaf->stride % covered)
            return fail(why,
                        "no complement: the stride of %" PRIu64 ":%" PRIu64
                        " is not a multiple of %" PRIu64 ", which the smaller strides span",
                        leaf->shape, leaf->stride, covered);
        push_merged(result, leaf->stride / covered, covered);
        if (__builtin_mul_overflow(leaf->shape, leaf->stride, &covered)) return overflow(why);
    }
    if (extent > covered) push_merged(result, divide_up(extent, covered), covered);
    finish_flat(result);
    return qc_layout_check(result, why);
}

/* The state for composing two layouts, which computes a(b(i)). An index into `a` splits into one
 * coordinate per shape, as a number splits into digits. a(x + y) = a(x) + a(y) holds if adding x
 * and y causes no carry between digits. Each shape:stride pair of `b` produces a sequence of
 * indices, which is cut into runs that have no carry. take_run() uses `room` to check that adding
 * indices from different runs causes no carry either. */
typedef struct composer {
    qc_layout a; /* `a`, after qc_layout_coalesce() */
    /* How much each coordinate of `a` can still grow without a carry. The last has no limit. */
    uint64_t room[QC_LAYOUT_LEAVES];
} composer;

/* Returns how many of the indices 0, step, 2 * step... come before the first at which a coordinate
 * of `a` wraps around. The result is at most `limit`. */
static uint64_t run_length(const qc_layout *a, uint64_t step, uint64_t limit) {
    for (int i = 0; i < a->count - 1; i++) {
        const uint64_t shape = a->leaves[i].shape, rise = step % shape;
        if (rise && divide_up(shape, rise) < limit) limit = divide_up(shape, rise);
        step /= shape;
    }
    return limit;
}

/* Accounts for a run of `length` indices that are `step` apart. Subtracts from c->room how much the
 * run raises each coordinate of `a`, and sets *stride to a(step). Fails if a coordinate has too
 * little room. */
static bool take_run(composer *c, uint64_t length, uint64_t step, uint64_t *stride, problem *why) {
    const int last = c->a.count - 1;
    uint64_t inner = 0;
    for (int i = 0; i < last; i++) {
        const qc_leaf *leaf = &c->a.leaves[i];
        const uint64_t rise = step % leaf->shape;
        if (rise * (length - 1) > c->room[i])
            return fail(
                why, "no composition: the steps together run past the end of %" PRIu64 ":%" PRIu64,
                leaf->shape, leaf->stride);
        c->room[i] -= rise * (length - 1);
        inner += rise * leaf->stride;
        step /= leaf->shape;
    }
    return !(__builtin_mul_overflow(step, c->a.leaves[last].stride, stride) ||
             __builtin_add_overflow(*stride, inner, stride)) ||
           overflow(why);
}

static bool compose_leaf(composer *c, const qc_leaf *leaf, qc_layout *runs, problem *why) {
    runs->count = 0;
    for (uint64_t left = leaf->shape, step = leaf->stride, stride; left > 1;) {
        const uint64_t length = run_length(&c->a, step, left);
        if (left % length)
            return fail(why,
                        "no composition: %" PRIu64 ":%" PRIu64 " wraps round a mode after %" PRIu64
                        " of %" PRIu64 " steps, which does not divide them",
                        leaf->shape, leaf->stride, length, left);
        if (!take_run(c, length, step, &stride, why)) return false;
        push_merged(runs, length, stride);
        left /= length;
        step *= length;
    }
    finish_flat(runs);
    runs->leaves[0].opens += leaf->opens;
    runs->leaves[runs->count - 1].closes += leaf->closes;
    return true;
}

bool qc_layout_composition(const qc_layout *a, const qc_layout *b, qc_layout *result,
                           problem *why) {
    composer c;
    qc_layout_coalesce(a, &c.a);
    for (int i = 0; i < c.a.count; i++)
        c.room[i] = c.a.leaves[i].shape - 1;
    result->count = 0;
    for (int i = 0; i < b->count; i++) {
        qc_layout runs;
        if (!compose_leaf(&c, &b->leaves[i], &runs, why) || !qc_layout_append(result, &runs, why))
            return false;
    }
    return qc_layout_check(result, why);
}

bool qc_layout_logical_divide(const qc_layout *a, const qc_layout *b, qc_layout *result,
                              problem *why) {
    qc_layout rest, both;
    return qc_layout_complement(b, qc_layout_size(a), &rest, why) &&
           qc_layout_pair(b, &rest, &both, why) && qc_layout_composition(a, &both, result, why);
}

bool qc_layout_logical_product(const qc_layout *a, const qc_layout *b, qc_layout *result,
                               problem *why) {
    uint64_t extent;
    if (__builtin_mul_overflow(qc_layout_size(a), qc_layout_cosize(b), &extent))
        return overflow(why);
    qc_layout gaps, copies;
    return qc_layout_complement(a, extent, &gaps, why) &&
           qc_layout_composition(&gaps, b, &copies, why) && qc_layout_pair(a, &copies, result, why);
}

static bool append_modes(qc_layout *tuple, const qc_layout *from, int first, problem *why) {
    for (int i = first, modes = qc_layout_modes(from); i < modes; i++) {
        qc_layout mode;
        qc_layout_mode(from, i, &mode);
        if (!qc_layout_append(tuple, &mode, why)) return false;
    }
    return true;
}

bool qc_layout_tiled_product(const qc_layout *a, const qc_layout *b, qc_layout *result,
                             problem *why) {
    qc_layout product, copies;
    if (!qc_layout_logical_product(a, b, &product, why)) return false;
    qc_layout_mode(&product, 0, result);
    qc_layout_mode(&product, 1, &copies);
    return append_modes(result, &copies, 0, why) && qc_layout_close(result, why);
}

bool qc_layout_by_mode(qc_layout_operation *operation, const qc_layout *a, const qc_layout *tiler,
                       qc_layout *result, problem *why) {
    const int modes = qc_layout_modes(tiler);
    if (modes > qc_layout_modes(a))
        return fail(why, "the tiler has %d modes, but the layout only %d", modes,
                    qc_layout_modes(a));
    result->count = 0;
    for (int i = 0; i < modes; i++) {
        qc_layout mode, tile, done;
        qc_layout_mode(a, i, &mode);
        qc_layout_mode(tiler, i, &tile);
        if (!operation(&mode, &tile, &done, why) || !qc_layout_append(result, &done, why))
            return false;
    }
    return append_modes(result, a, modes, why) && qc_layout_close(result, why);
}

bool qc_layout_zipped_divide(const qc_layout *a, const qc_layout *b, qc_layout *result,
                             problem *why) {
    qc_layout divided, halves[2];
    if (!qc_layout_by_mode(qc_layout_logical_divide, a, b, &divided, why)) return false;
    const int modes = qc_layout_modes(b);
    for (int half = 0; half < 2; half++) {
        halves[half].count = 0;
        for (int i = 0; i < modes; i++) {
            qc_layout pair, mode;
            qc_layout_mode(&divided, i, &pair);
            qc_layout_mode(&pair, half, &mode);
            if (!qc_layout_append(&halves[half], &mode, why)) return false;
        }
    }
    return append_modes(&halves[1], &divided, modes, why) && qc_layout_close(&halves[0], why) &&
           qc_layout_close(&halves[1], why) && qc_layout_pair(&halves[0], &halves[1], result, why);
}

static uint64_t offset_at(const qc_layout *layout, const qc_coordinate *coordinate) {
    uint64_t offset = 0;
    for (int i = 0; i < coordinate->modes; i++) {
        qc_layout mode;
        qc_layout_mode(layout, i, &mode);
        offset += qc_layout_eval(&mode, coordinate->at[i]);
    }
    return offset;
}

bool qc_layout_worker_coord(const qc_layout *workers, uint64_t worker, qc_coordinate *coordinate,
                            problem *why) {
    /* Reject a layout that may map several coordinates to one worker. qc_layout_complement() fails
     * for such a layout, so it is called as a test and `gaps` is not used. */
    qc_layout gaps;
    if (!qc_layout_complement(workers, 1, &gaps, why) ||
        !qc_layout_flat_coord(workers, worker, coordinate, why))
        return false;
    return offset_at(workers, coordinate) == worker ||
           fail(why, "the layout has no worker %" PRIu64, worker);
}

/* Sets `tiler` to a tuple with one layout n:1 for each top-level part of `workers`, where n is that
 * part's size. For example, (2,4):(4,1) gives (2,4):(1,1). */
static bool tiler_shaped_like(const qc_layout *workers, qc_layout *tiler, problem *why) {
    tiler->count = qc_layout_modes(workers);
    for (int i = 0; i < tiler->count; i++) {
        qc_layout mode;
        qc_layout_mode(workers, i, &mode);
        tiler->leaves[i] = (qc_leaf){qc_layout_size(&mode), 1, 0, 0};
    }
    return qc_layout_close(tiler, why);
}

bool qc_layout_get_slice(const qc_layout *workers, uint64_t worker, const qc_layout *tensor,
                         qc_slice *slice, problem *why) {
    qc_layout tiler, tile;
    if (!qc_layout_worker_coord(workers, worker, &slice->coordinate, why) ||
        !tiler_shaped_like(workers, &tiler, why) ||
        !qc_layout_zipped_divide(tensor, &tiler, &slice->divided, why))
        return false;
    if (qc_layout_size(&slice->divided) != qc_layout_size(tensor))
        return fail(why, "the workers' shape does not divide the tensor's");
    qc_layout_mode(&slice->divided, 0, &tile);
    qc_layout_mode(&slice->divided, 1, &slice->part);
    slice->offset = offset_at(&tile, &slice->coordinate);
    return true;
}
