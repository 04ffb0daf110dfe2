/* All-reduce: every rank gets the sum of all inputs. */
#include "collective/ops/op.h"

/* Returns the least data that a rank must send, as a multiple of the tensor's size. That is the
 * amount for a reduce-scatter plus an all-gather. */
static double bus_factor(int ranks) {
    return 2 * qc_peers_share(ranks);
}

const qc_op_info qc_all_reduce_op = {
    .check = qc_check_sum,
    .route = qc_route_whole,
    .bus_factor = bus_factor,
    .sums = true,
};
