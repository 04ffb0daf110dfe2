/* The algebra of layouts, as in NVIDIA's CuTe library. A layout maps an index to an offset, and is
 * written shape:stride; a(i) is the offset that `a` gives to index i. The modes of
 * (2,(3,4)):(1,(2,6)) are its top-level parts, 2:1 and (3,4):(2,6). A layout's size is its number
 * of indices, and its cosize is its largest offset plus one.
 *
 * An operation fails if no layout satisfies its definition, or if the result exceeds the limits in
 * layout.h. */
#ifndef HARNESS_MACHINE_LAYOUT_ALGEBRA_H
#define HARNESS_MACHINE_LAYOUT_ALGEBRA_H

#include "machine/layout/layout.h"

/* Simplifies `a` without changing any offset, by removing its nesting and merging contiguous modes:
 * (2,4):(1,2) gives 8:1. */
void qc_layout_coalesce(const qc_layout *a, qc_layout *result);

/* Finds a layout for which a(result(i)) = i. */
void qc_layout_right_inverse(const qc_layout *a, qc_layout *result);

/* Finds the layout, with increasing strides, that fills the gaps between the offsets of `a`. The
 * sums a(i) + result(j) give each offset in 0..n-1 once, for some n of at least `extent`. For
 * example, `a` = 4:2 and `extent` = 8 give 2:1. Parts of `a` with stride 0 are ignored. */
bool qc_layout_complement(const qc_layout *a, uint64_t extent, qc_layout *result, problem *why);

typedef bool qc_layout_operation(const qc_layout *a, const qc_layout *b, qc_layout *result,
                                 problem *why);

/* Composes two layouts: result(i) = a(b(i)). If b(i) is past the end of `a`, then `a` is extended
 * along its last dimension longer than 1. For example, (2,3):(3,1) then acts as (2,n):(3,1) for a
 * large enough n. */
qc_layout_operation qc_layout_composition;

/* Cuts `a` into tiles of layout `b`. The result has two modes: the position within a tile, and
 * which tile. It is `a` composed with (b, complement(b, size of a)). The last tile may reach past
 * the end of `a`. */
qc_layout_operation qc_layout_logical_divide;

/* Repeats `a` in the pattern of `b`. The result is (a, complement(a, size of a * cosize of b)
 * composed with b). */
qc_layout_operation qc_layout_logical_product;

/* Works like qc_layout_logical_product(), but unnests the second mode of the result: (a, (r0, r1))
 * becomes (a, r0, r1). */
qc_layout_operation qc_layout_tiled_product;

/* Applies `operation` to each mode of `a` and the matching mode of `tiler`. A tiler is a tuple of
 * layouts, written <B0,B1> on the command line. If `a` has more modes than the tiler, the extra
 * ones are copied unchanged. */
bool qc_layout_by_mode(qc_layout_operation *operation, const qc_layout *a, const qc_layout *tiler,
                       qc_layout *result, problem *why);

/* Applies qc_layout_logical_divide() to each mode of `a` and the matching mode of `b`. Then
 * regroups the result from ((tile0, rest0), (tile1, rest1)) to ((tile0, tile1), (rest0, rest1)). */
qc_layout_operation qc_layout_zipped_divide;

/* The layout `workers` maps each coordinate in a grid of workers to a worker's number. Finds the
 * coordinate of `worker`, and fails if there is none. */
bool qc_layout_worker_coord(const qc_layout *workers, uint64_t worker, qc_coordinate *coordinate,
                            problem *why);

/* One worker's part of a tensor. The tensor is cut into tiles that have the shape of the workers'
 * layout, and the worker takes the element at its own coordinate in every tile. */
typedef struct qc_slice {
    qc_coordinate coordinate;
    qc_layout divided; /* the tensor as (position within a tile, which tile) */
    uint64_t offset;   /* the worker's elements are at offset + part(i) */
    qc_layout part;
} qc_slice;

bool qc_layout_get_slice(const qc_layout *workers, uint64_t worker, const qc_layout *tensor,
                         qc_slice *slice, problem *why);

#endif
