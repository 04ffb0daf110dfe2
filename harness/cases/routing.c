#include "cases/routing.h"

#include "platform/random.h"

routing routing_of(const bench_case *c) {
    if (!c->skew) return (routing){0};
    const size_t ranks = (size_t)c->ranks, group = c->format.codes ? qc_format_group(c->format) : 1;
    const size_t unit = c->columns && c->columns % group == 0 ? c->columns : group;
    const size_t total = qc_ops[case_collective(c)]->scatters ? c->elements : c->elements * ranks;
    const size_t longest = qc_divide_up(total * (100 + (size_t)c->skew), 100 * ranks * unit) * unit;
    return (routing){unit, qc_min(longest, total), .total = total};
}

static size_t draw_count(const routing *r, const qc_op_info *op, int from, int to) {
    /* For one seed in four, an all-to-all sends as much from rank A to B as from B to A. Only such
     * a call can run in place. */
    const bool mirrors = op->scatters && op->gathers && r->seed % 4 == 0 && from > to;
    const int giver = op->gathers ? from : 0, taker = op->scatters ? to : 0;
    uint64_t state =
        r->seed + (uint64_t)(mirrors ? taker * QC_MAX_RANKS + giver : giver * QC_MAX_RANKS + taker);
    const size_t most = r->longest / r->unit >> 2 * qc_random_below(&state, 3);
    return qc_random_below(&state, 3) ? (most - qc_random_below(&state, most / 2 + 1)) * r->unit
                                      : 0;
}

size_t routed_elements(const routing *r, const qc_op_info *op, int ranks, int from, int to) {
    if (r->seed) return draw_count(r, op, from, to);
    const size_t owner = (size_t)(op->scatters ? to : from), others = (size_t)ranks - 1;
    if (!owner) return r->longest;
    const size_t units = (r->total - r->longest) / r->unit;
    return (units / others + (owner <= units % others)) * r->unit;
}
