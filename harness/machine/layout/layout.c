#include "machine/layout/layout.h"

#include <inttypes.h>

bool qc_layout_check(const qc_layout *layout, problem *why) {
    uint64_t size = 1, cosize = 1, reach;
    for (int i = 0, depth = 0; i < layout->count; i++) {
        const qc_leaf *leaf = &layout->leaves[i];
        if (depth + leaf->opens > QC_LAYOUT_DEPTH)
            return fail(why, "nested more than %d deep", QC_LAYOUT_DEPTH);
        depth += leaf->opens - leaf->closes;
        if (__builtin_mul_overflow(size, leaf->shape, &size))
            return fail(why, "the size overflows 64 bits");
        if (__builtin_mul_overflow(leaf->shape - 1, leaf->stride, &reach) ||
            __builtin_add_overflow(cosize, reach, &cosize))
            return fail(why, "the cosize overflows 64 bits");
    }
    return true;
}

bool qc_layout_append(qc_layout *tuple, const qc_layout *mode, problem *why) {
    if (tuple->count + mode->count > QC_LAYOUT_LEAVES)
        return fail(why, "more than %d leaves", QC_LAYOUT_LEAVES);
    for (int i = 0; i < mode->count; i++)
        tuple->leaves[tuple->count++] = mode->leaves[i];
    return true;
}

bool qc_layout_close(qc_layout *tuple, problem *why) {
    tuple->leaves[0].opens++;
    tuple->leaves[tuple->count - 1].closes++;
    return qc_layout_check(tuple, why);
}

bool qc_layout_pair(const qc_layout *first, const qc_layout *second, qc_layout *result,
                    problem *why) {
    result->count = 0;
    return qc_layout_append(result, first, why) && qc_layout_append(result, second, why) &&
           qc_layout_close(result, why);
}

/* A leaf is one shape:stride pair, and a mode is a top-level part of a layout, such as (3,4) in
 * (2,(3,4)). Returns the index just past the last leaf of the mode that starts at leaf `first`. */
static int mode_end(const qc_layout *layout, int first) {
    int end = first, depth = first ? 1 : 0;
    do {
        depth += layout->leaves[end].opens - layout->leaves[end].closes;
        end++;
    } while (depth > 1);
    return end;
}

int qc_layout_modes(const qc_layout *layout) {
    int modes = 0;
    for (int first = 0; first < layout->count; first = mode_end(layout, first))
        modes++;
    return modes;
}

void qc_layout_mode(const qc_layout *layout, int index, qc_layout *mode) {
    int first = 0;
    for (; index; index--)
        first = mode_end(layout, first);
    const int end = mode_end(layout, first);
    mode->count = end - first;
    for (int i = first; i < end; i++)
        mode->leaves[i - first] = layout->leaves[i];
    if (!layout->leaves[0].opens) return;
    if (first == 0) mode->leaves[0].opens--;
    if (end == layout->count) mode->leaves[mode->count - 1].closes--;
}

uint64_t qc_layout_size(const qc_layout *layout) {
    uint64_t size = 1;
    for (int i = 0; i < layout->count; i++)
        size *= layout->leaves[i].shape;
    return size;
}

uint64_t qc_layout_cosize(const qc_layout *layout) {
    return qc_layout_eval(layout, qc_layout_size(layout) - 1) + 1;
}

uint64_t qc_layout_eval(const qc_layout *layout, uint64_t index) {
    uint64_t offset = 0;
    for (int i = 0; i < layout->count; i++) {
        offset += index % layout->leaves[i].shape * layout->leaves[i].stride;
        index /= layout->leaves[i].shape;
    }
    return offset;
}

bool qc_layout_flat_coord(const qc_layout *layout, uint64_t offset, qc_coordinate *coordinate,
                          problem *why) {
    coordinate->modes = 0;
    for (int i = 0; i < layout->count;) {
        uint64_t index = 0, weight = 1;
        for (const int end = mode_end(layout, i); i < end; i++) {
            const qc_leaf *leaf = &layout->leaves[i];
            if (leaf->shape == 1) continue;
            if (!leaf->stride)
                return fail(why, "all coordinates of %" PRIu64 ":0 have one offset", leaf->shape);
            index += offset / leaf->stride % leaf->shape * weight;
            weight *= leaf->shape;
        }
        coordinate->at[coordinate->modes++] = index;
    }
    return true;
}
