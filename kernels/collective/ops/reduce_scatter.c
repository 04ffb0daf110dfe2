/* Reduce-scatter: rank r gets slice r of the sum of all inputs. */
#include "collective/ops/op.h"

static qc_slicing slicing(int ranks) {
    return (qc_slicing){.input = ranks, .output = 1};
}

const qc_op_info qc_reduce_scatter_op = {
    .check = qc_check_sum,
    .slicing = slicing,
    .destination = qc_first_slice,
    .bus_factor = qc_peers_share,
    .sums = true,
};
