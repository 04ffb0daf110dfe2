/* Broadcast: every rank gets the root's input. */
#include "collective/ops/op.h"

static void route(const qc_call *call, qc_seat seat, qc_routes *routes) {
    qc_repeat_span(routes->sends, seat.ranks, seat.rank == call->root ? call->elements : 0);
    qc_repeat_span(routes->receives, seat.ranks, 0);
    routes->receives[call->root].count = call->elements;
}

static double bus_factor(int ranks) {
    return ranks > 1;
}

const qc_op_info qc_broadcast_op = {
    .check = qc_check_copy,
    .route = route,
    .bus_factor = bus_factor,
};
