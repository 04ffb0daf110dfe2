/* Barrier: a call of no elements, which returns only when every rank has made it. */
#include "collective/ops/op.h"

const qc_op_info qc_barrier_op = {
    .slicing = qc_unsliced,
    .destination = qc_first_slice,
    .bus_factor = qc_peers_share,
};
