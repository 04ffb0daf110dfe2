/* Layouts, as in NVIDIA's CuTe library. A layout is written shape:stride, as in
 * (2,(3,4)):(1,(2,6)), and maps an index to an offset. The index is split into one coordinate per
 * shape, the leftmost varying fastest, and the offset is the sum of coordinate * stride. A layout's
 * size is its number of indices, and its cosize is its largest offset plus one. These functions are
 * too slow for an inner loop.
 *
 * Every layout that these functions produce has a size and a cosize that fit 64 bits. A result must
 * not alias an argument. */
#ifndef HARNESS_MACHINE_LAYOUT_LAYOUT_H
#define HARNESS_MACHINE_LAYOUT_LAYOUT_H

#include "base/base.h"

enum { QC_LAYOUT_LEAVES = 64, QC_LAYOUT_DEPTH = 16 };

/* One shape:stride pair of a layout. `opens` and `closes` count the parentheses written before and
 * after it, which is how nesting is stored. */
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

/* Makes the layout shape:stride. The caller ensures that its cosize fits 64 bits. */
static inline void qc_layout_make(uint64_t shape, uint64_t stride, qc_layout *result) {
    result->count = 1;
    result->leaves[0] = (qc_leaf){shape, stride, 0, 0};
}

/* To build a tuple of layouts such as (A,B), set its `count` to 0, call qc_layout_append() for each
 * of A and B, and then call qc_layout_close(). */
bool qc_layout_append(qc_layout *tuple, const qc_layout *mode, problem *why);
bool qc_layout_close(qc_layout *tuple, problem *why);

/* Builds the tuple (first, second). */
bool qc_layout_pair(const qc_layout *first, const qc_layout *second, qc_layout *result,
                    problem *why);

/* Fails if the layout is past the limits on nesting, size or cosize. */
bool qc_layout_check(const qc_layout *layout, problem *why);

/* ---- Reading ---- */

/* These two functions count and extract a layout's modes, which are its top-level parts: (2,(3,4))
 * has the modes 2 and (3,4). A layout without parentheses has one mode, itself. */
int qc_layout_modes(const qc_layout *layout);
void qc_layout_mode(const qc_layout *layout, int index, qc_layout *mode);

uint64_t qc_layout_size(const qc_layout *layout);
uint64_t qc_layout_cosize(const qc_layout *layout);

/* Returns the offset of an index, which must be below the layout's size. */
uint64_t qc_layout_eval(const qc_layout *layout, uint64_t index);

/* A position in a layout, given as one index for each top-level mode. */
typedef struct qc_coordinate {
    int modes;
    uint64_t at[QC_LAYOUT_LEAVES];
} qc_coordinate;

/* Finds the coordinate of an offset, taking offset / stride % shape for each leaf. Fails if a leaf
 * of more than one element has stride 0. */
bool qc_layout_flat_coord(const qc_layout *layout, uint64_t offset, qc_coordinate *coordinate,
                          problem *why);

#endif
