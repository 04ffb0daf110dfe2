/* Operations on layouts. Each fails where its law cannot hold or its result is past the limits. */
#ifndef HARNESS_MACHINE_LAYOUT_ALGEBRA_H
#define HARNESS_MACHINE_LAYOUT_ALGEBRA_H

#include "machine/layout/layout.h"

/* The same function, flat, with neighbours merged. */
void qc_layout_coalesce(const qc_layout *a, qc_layout *result);

/* a(result(i)) = i */
void qc_layout_right_inverse(const qc_layout *a, qc_layout *result);

/* Increasing. With `a`, less its stride-0 leaves, it tiles 0..n-1 for an n of at least `extent`. */
bool qc_layout_complement(const qc_layout *a, uint64_t extent, qc_layout *result, problem *why);

typedef bool qc_layout_operation(const qc_layout *a, const qc_layout *b, qc_layout *result,
                                 problem *why);

/* result(i) = a(b(i)). Past its size, `a` goes on along its last leaf of more than one element. */
qc_layout_operation qc_layout_composition;

/* (tile, rest): `a` composed with (b, complement(b, size a)). The last tile may stick out. */
qc_layout_operation qc_layout_logical_divide;

/* (a, complement(a, size a * cosize b) composed with b) */
qc_layout_operation qc_layout_logical_product;

/* The logical product with its second mode unpacked. */
qc_layout_operation qc_layout_tiled_product;

/* Applies an operation to each mode of `a` and that mode of `tiler`, written <B0,B1>. The modes of
 * `a` past the tiler's stay as they are. */
bool qc_layout_by_mode(qc_layout_operation *operation, const qc_layout *a, const qc_layout *tiler,
                       qc_layout *result, problem *why);

/* Divides mode by mode, and regroups as (tiles, rests). Without a tiler, a logical divide already
 * has that form. */
qc_layout_operation qc_layout_zipped_divide;

/* The coordinate that `workers` maps to `worker`. Fails if there is none. */
bool qc_layout_worker_coord(const qc_layout *workers, uint64_t worker, qc_coordinate *coordinate,
                            problem *why);

/* A tensor is cut into tiles shaped like the workers, and each takes its place in every tile. */
typedef struct qc_slice {
    qc_coordinate coordinate;
    qc_layout divided; /* (tile, rest) */
    uint64_t offset;   /* the worker's elements are at offset + part(i) */
    qc_layout part;
} qc_slice;

bool qc_layout_get_slice(const qc_layout *workers, uint64_t worker, const qc_layout *tensor,
                         qc_slice *slice, problem *why);

#endif
