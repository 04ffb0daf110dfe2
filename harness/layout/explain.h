/* The operations of `qcoll layout` that explain rather than compute. */
#ifndef HARNESS_LAYOUT_EXPLAIN_H
#define HARNESS_LAYOUT_EXPLAIN_H

#include "layout/algebra.h"

/* These print to stdout, and nothing if they fail. */
bool layout_show(const qc_layout *layout, qc_layout_error *error);

/* `tensor` may be NULL. */
bool layout_explain_slice(const qc_layout *workers, uint64_t worker, const qc_layout *tensor,
                          qc_layout_error *error);

void print_coordinate(const qc_coordinate *coordinate);

#endif
