/* Barrier: a call of no elements, which returns only when every rank has made it. */
#include "collective/ops/op.h"

const qc_op_info qc_barrier_op = {
    .route = qc_route_whole,
    .bus_factor = qc_peers_share,
};
