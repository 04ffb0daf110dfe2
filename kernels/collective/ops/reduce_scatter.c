/* Reduce-scatter: rank r gets slice r of the sum of all inputs. */
#include "collective/ops/op.h"

static qc_status check(const char *name, const qc_call *call, qc_seat seat) {
    return qc_check_sum(name, call, seat) ? QC_ERROR_ARGUMENT
                                          : qc_check_input_slices(call, seat.ranks);
}

static void route(const qc_call *call, qc_seat seat, qc_routes *routes) {
    qc_lay_slices(routes->sends, seat.ranks, call->input_counts,
                  call->elements / (size_t)seat.ranks);
    qc_repeat_span(routes->receives, seat.ranks, routes->sends[seat.rank].count);
}

const qc_op_info qc_reduce_scatter_op = {
    .check = check,
    .route = route,
    .bus_factor = qc_peers_share,
    .sums = true,
    .scatters = true,
};
