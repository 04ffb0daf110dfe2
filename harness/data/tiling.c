#include "data/tiling.h"

#include "platform/sizes.h"

tiling tiling_of(const tensor_shape *x, tensor_shape tile) {
    tiling t = {*x, *x};
    for (int i = x->dimensions - 1, from = tile.dimensions - 1; i >= 0; i--, from--)
        t.tile.sizes[i] = from < 0 ? 1 : qc_min(tile.sizes[from], x->sizes[i]);
    return t;
}

tiling flat_tiling(const tensor_shape *x, size_t group) {
    return tiling_of(&(tensor_shape){1, {shape_elements(x)}}, (tensor_shape){1, {group}});
}

tiling tiling_along(const tensor_shape *x, int dimension) {
    tiling t = {*x, *x};
    t.tile.sizes[dimension] = 1;
    return t;
}

tensor_shape tile_counts(const tiling *t) {
    tensor_shape counts = t->whole;
    for (int i = 0; i < counts.dimensions; i++)
        counts.sizes[i] = qc_divide_up(t->whole.sizes[i], t->tile.sizes[i]);
    return counts;
}

size_t tile_of(const tiling *t, size_t element) {
    size_t found = 0, stride = 1;
    for (int i = t->whole.dimensions - 1; i >= 0; i--) {
        found += element % t->whole.sizes[i] / t->tile.sizes[i] * stride;
        element /= t->whole.sizes[i];
        stride *= qc_divide_up(t->whole.sizes[i], t->tile.sizes[i]);
    }
    return found;
}

/* Returns how many consecutive elements, from `element` on, stay in its row and its tile. */
static size_t run_length(const tiling *t, size_t element) {
    const size_t columns = shape_columns(&t->whole), width = shape_columns(&t->tile);
    const size_t column = element % columns;
    return qc_min(width - column % width, columns - column);
}

bool tilings_agree(const tiling *a, const tiling *b) {
    const size_t elements = shape_elements(&a->whole);
    for (size_t i = 0; i < elements; i += qc_min(run_length(a, i), run_length(b, i)))
        if (tile_of(a, i) != tile_of(b, i)) return false;
    return true;
}

bool tiles_are_groups_of(const tiling *t, size_t group) {
    return shape_columns(&t->tile) == qc_min(group, shape_columns(&t->whole));
}

bool tiles_hold_groups_of(const tiling *t, size_t group) {
    if (shape_equals(&t->tile, &t->whole)) return true;
    return shape_columns(&t->tile) % group == 0 &&
           (shape_rows(&t->whole) == 1 || shape_columns(&t->whole) % group == 0);
}
