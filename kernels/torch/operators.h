/* Implements qcoll's custom torch operators, such as qcoll::all_reduce, which can be part of a
 * graph from torch.compile. They use torch's stable C interface, so they need none of its
 * headers. */
#ifndef QC_TORCH_OPERATORS_H
#define QC_TORCH_OPERATORS_H

#include "python/handle.h"

/* Registers `handle`, a communicator of `ranks` ranks, under `key`. An operator cannot take a
 * handle as an argument, so it takes the key. The first call also registers the operators' code
 * with torch, which must be loaded by then. If an operator is interrupted, `on_interrupt` runs
 * before torch throws the error. */
qc_status qc_operators_add(qc_handle *handle, int ranks, int64_t key, void (*on_interrupt)(void));
void qc_operators_remove(qc_handle *handle);

#endif
