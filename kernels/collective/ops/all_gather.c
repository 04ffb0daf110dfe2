/* All-gather: every rank gets all inputs, in the order of the ranks. */
#include "collective/ops/op.h"
#include "platform/error.h"

static qc_status check(const char *name, const qc_call *call, qc_seat seat) {
    if (call->output_counts && call->output_counts[seat.rank] != call->elements)
        return qc_fail(QC_ERROR_ARGUMENT, "output_counts[%d] is %zu, but there are %zu elements",
                       seat.rank, call->output_counts[seat.rank], call->elements);
    return qc_check_copy(name, call, seat);
}

static void route(const qc_call *call, qc_seat seat, qc_routes *routes) {
    qc_repeat_span(routes->sends, seat.ranks, call->elements);
    qc_lay_slices(routes->receives, seat.ranks, call->output_counts, call->elements);
}

const qc_op_info qc_all_gather_op = {
    .check = check,
    .route = route,
    .bus_factor = qc_peers_share,
    .gathers = true,
};
