/* Layouts as in NVIDIA's CuTe. (2,(3,4)):(1,(2,6)) splits an index into coordinates, the leftmost
 * fastest, and sums coordinate * stride. They are for planning, never for an inner loop.
 *
 * Every layout that comes out of these functions has a size and cosize that fit 64 bits. A result
 * must not be one of the arguments. */
#ifndef HARNESS_MACHINE_LAYOUT_LAYOUT_H
#define HARNESS_MACHINE_LAYOUT_LAYOUT_H

#include "base/base.h"

enum { QC_LAYOUT_LEAVES = 64, QC_LAYOUT_DEPTH = 16 };

/* The nesting is kept as it is written: by the parentheses before and after each leaf. */
typedef struct qc_leaf {
    uint64_t shape; /* at least 1 */
    uint64_t stride;
    int opens, closes;
} qc_leaf;

typedef struct qc_layout {
    int count;
    qc_leaf leaves[QC_LAYOUT_LEAVES];
} qc_layout;

/* ---- Building ---- */

/* shape:stride, which must fit 64 bits. */
static inline void qc_layout_make(uint64_t shape, uint64_t stride, qc_layout *result) {
    result->count = 1;
    result->leaves[0] = (qc_leaf){shape, stride, 0, 0};
}

/* A tuple is built from a count of 0: append its modes, then close it. */
bool qc_layout_append(qc_layout *tuple, const qc_layout *mode, problem *why);
bool qc_layout_close(qc_layout *tuple, problem *why);

/* (first, second) */
bool qc_layout_pair(const qc_layout *first, const qc_layout *second, qc_layout *result,
                    problem *why);

/* False if the layout is past the limits on nesting, size or cosize. */
bool qc_layout_check(const qc_layout *layout, problem *why);

/* ---- Reading ---- */

/* The top-level modes. A layout without parentheses is its own only mode. */
int qc_layout_modes(const qc_layout *layout);
void qc_layout_mode(const qc_layout *layout, int index, qc_layout *mode);

uint64_t qc_layout_size(const qc_layout *layout);
uint64_t qc_layout_cosize(const qc_layout *layout);

/* The index is below the size. */
uint64_t qc_layout_eval(const qc_layout *layout, uint64_t index);

/* One index per top-level mode. */
typedef struct qc_coordinate {
    int modes;
    uint64_t at[QC_LAYOUT_LEAVES];
} qc_coordinate;

/* Per leaf, offset / stride % shape. Fails if a leaf with a choice of coordinates has stride 0. */
bool qc_layout_flat_coord(const qc_layout *layout, uint64_t offset, qc_coordinate *coordinate,
                          problem *why);

#endif
