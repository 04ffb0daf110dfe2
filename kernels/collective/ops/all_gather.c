/* All-gather: every rank gets all inputs, in the order of the ranks. */
#include "collective/ops/op.h"

static qc_slicing slicing(int ranks) {
    return (qc_slicing){.input = 1, .output = ranks};
}

static int destination(qc_route route) {
    return route.from;
}

const qc_op_info qc_all_gather_op = {
    .check = qc_check_copy,
    .slicing = slicing,
    .destination = destination,
    .bus_factor = qc_peers_share,
};
