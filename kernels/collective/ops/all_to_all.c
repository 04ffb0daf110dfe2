/* All-to-all: slice r of rank s's input becomes slice s of rank r's output. */
#include "collective/ops/op.h"

static qc_status check(const char *name, const qc_call *call, qc_seat seat) {
    return qc_check_copy(name, call, seat) ? QC_ERROR_ARGUMENT
                                           : qc_check_input_slices(call, seat.ranks);
}

static void route(const qc_call *call, qc_seat seat, qc_routes *routes) {
    const size_t usual = call->elements / (size_t)seat.ranks;
    qc_lay_slices(routes->sends, seat.ranks, call->input_counts, usual);
    qc_lay_slices(routes->receives, seat.ranks, call->output_counts, usual);
}

const qc_op_info qc_all_to_all_op = {
    .check = check,
    .route = route,
    .bus_factor = qc_peers_share,
    .scatters = true,
    .gathers = true,
};
