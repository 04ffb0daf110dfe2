/* The algebra of layouts, as in CuTe. An operation fails if no layout satisfies its definition, or
 * if the result is past the limits in layout.h. */
#ifndef HARNESS_MACHINE_LAYOUT_ALGEBRA_H
#define HARNESS_MACHINE_LAYOUT_ALGEBRA_H

#include "machine/layout/layout.h"

/* Simplifies `a` without changing any offset, by removing its nesting: (2,4):(1,2) gives 8:1. */
void qc_layout_coalesce(const qc_layout *a, qc_layout *result);

/* Finds a layout for which a(result(i)) = i. */
void qc_layout_right_inverse(const qc_layout *a, qc_layout *result);

/* Finds the layout, with increasing strides, that fills the gaps of `a`. Together they reach each
 * offset in 0..n-1 once, for an n of at least `extent`. Leaves of `a` with stride 0 are ignored. */
bool qc_layout_complement(const qc_layout *a, uint64_t extent, qc_layout *result, problem *why);

typedef bool qc_layout_operation(const qc_layout *a, const qc_layout *b, qc_layout *result,
                                 problem *why);

/* Composes two layouts: result(i) = a(b(i)). Where b(i) is past the size of `a`, the last shape of
 * `a` that is above 1 counts as unbounded. */
qc_layout_operation qc_layout_composition;

/* Splits `a` into the modes (tile, rest), by composing it with (b, complement(b, size of a)). The
 * last tile may reach past the end of `a`. */
qc_layout_operation qc_layout_logical_divide;

/* Repeats `a` in the pattern of `b`. The result is (a, complement(a, size of a * cosize of b)
 * composed with b). */
qc_layout_operation qc_layout_logical_product;

/* Repeats `a` in the pattern of `b`, with the repeats unnested: (a, r0, r1), not (a, (r0, r1)). */
qc_layout_operation qc_layout_tiled_product;

/* Applies an operation to each top-level mode of `a` and the matching mode of `tiler`, which users
 * write as <B0,B1>. Any further modes of `a` stay as they are. */
bool qc_layout_by_mode(qc_layout_operation *operation, const qc_layout *a, const qc_layout *tiler,
                       qc_layout *result, problem *why);

/* Divides `a` mode by mode by the tiler `b`, and regroups ((tile0, rest0), (tile1, rest1)) as
 * ((tile0, tile1), (rest0, rest1)). */
qc_layout_operation qc_layout_zipped_divide;

/* Finds the coordinate that `workers` maps to `worker`. Fails if there is none. */
bool qc_layout_worker_coord(const qc_layout *workers, uint64_t worker, qc_coordinate *coordinate,
                            problem *why);

/* One worker's part of a tensor. The tensor is cut into tiles that have the shape of the workers'
 * layout, and the worker takes the element at its own coordinate in every tile. */
typedef struct qc_slice {
    qc_coordinate coordinate;
    qc_layout divided; /* the tensor, divided into (tile, rest) */
    uint64_t offset;   /* the worker's elements are at offset + part(i) */
    qc_layout part;
} qc_slice;

bool qc_layout_get_slice(const qc_layout *workers, uint64_t worker, const qc_layout *tensor,
                         qc_slice *slice, problem *why);

#endif
