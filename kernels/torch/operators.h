/* The CPU kernels of the operators qcoll::all_reduce and qcoll::all_gather, which a compiled graph
 * can hold. They go through torch's stable C interface, so they need none of its headers. */
#ifndef QC_TORCH_OPERATORS_H
#define QC_TORCH_OPERATORS_H

#include "python/handle.h"

/* Registers a handle under `key`, by which the operators find it, since they cannot take an object.
 * The first call also registers the kernels, so torch must be loaded by then. After an interrupted
 * call, `on_interrupt` runs before torch throws. */
qc_status qc_operators_add(qc_handle *handle, int ranks, int64_t key, void (*on_interrupt)(void));
void qc_operators_remove(qc_handle *handle);

#endif
