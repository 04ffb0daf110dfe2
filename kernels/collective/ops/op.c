#include "collective/ops/op.h"

#include <stdatomic.h>
#include <string.h>

#include "platform/error.h"

#define MAX_ELEMENTS ((size_t)1 << 48)

#define INFO(value, name, info) [value] = &(info),
const qc_op_info *const qc_ops[QC_OP_COUNT] = {QC_OPS(INFO)};

static unsigned find_pattern(const qc_op_info *op, int ranks, int root) {
    const qc_call call = {.elements = (size_t)ranks * QC_MAX_GROUP, .root = root};
    unsigned pattern = QC_SENDS_ALIKE | QC_STARTS_ALIKE | QC_FILLS_ALIKE;
    qc_routes first, own;
    op->route(&call, (qc_seat){0, ranks}, &first);
    for (int rank = 0; rank < ranks; rank++) {
        op->route(&call, (qc_seat){rank, ranks}, &own);
        for (int peer = 0; peer < ranks; peer++) {
            const qc_span sent = own.sends[peer], received = own.receives[peer];
            if (sent.first != own.sends->first || sent.count != own.sends->count)
                pattern &= ~QC_SENDS_ALIKE;
            if (sent.first != first.sends[peer].first) pattern &= ~QC_STARTS_ALIKE;
            if (received.first || received.count != own.receives->count) pattern &= ~QC_FILLS_ALIKE;
        }
    }
    return pattern;
}

/* Returns the QC_*_ALIKE bits that hold for the op. The result is cached, since finding it means
 * working out what every rank sends and receives. */
unsigned qc_pattern_of(qc_op op, int ranks) {
    enum { IS_KNOWN = 1 << 7 };
    static _Atomic uint8_t patterns[QC_OP_COUNT][QC_MAX_RANKS + 1];
    uint8_t pattern = atomic_load_explicit(&patterns[op][ranks], memory_order_relaxed);
    if (!pattern) {
        pattern = IS_KNOWN |
                  (find_pattern(qc_ops[op], ranks, 0) & find_pattern(qc_ops[op], ranks, ranks - 1));
        atomic_store_explicit(&patterns[op][ranks], pattern, memory_order_relaxed);
    }
    return pattern & ~IS_KNOWN;
}

static qc_status check_counts(const char *op, const char *name, const size_t *counts,
                              bool is_sliced, int ranks) {
    if (counts && !is_sliced) return qc_fail(QC_ERROR_ARGUMENT, "%s takes no %s", op, name);
    for (int rank = 0; counts && rank < ranks; rank++)
        if (counts[rank] > MAX_ELEMENTS)
            return qc_fail(QC_ERROR_ARGUMENT, "%s[%d] must be at most 2^48", name, rank);
    return QC_OK;
}

qc_status qc_check_call(qc_op op, const qc_call *call, qc_seat seat) {
    const qc_op_info *info = qc_ops[op];
    const char *name = qc_op_names[op];
    if (call->elements > MAX_ELEMENTS || call->chunk_elements > MAX_ELEMENTS)
        return qc_fail(QC_ERROR_ARGUMENT, "elements and chunk_elements must be at most 2^48");
    if ((unsigned)call->algorithm >= QC_ALGORITHM_COUNT || (unsigned)call->store >= QC_STORE_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "unknown algorithm or kind of store");
    if ((unsigned)call->sum >= QC_SUM_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "sum must be QC_SUM_EXACT or QC_SUM_PER_HOST");
    if ((unsigned)call->reduction >= QC_REDUCTION_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "reduction must be one of the QC_REDUCE_ values");
    if (call->root < 0 || call->root >= seat.ranks)
        return qc_fail(QC_ERROR_ARGUMENT, "root is %d; it must be from 0 to %d", call->root,
                       seat.ranks - 1);
    if (check_counts(name, "input_counts", call->input_counts, info->scatters, seat.ranks) ||
        check_counts(name, "output_counts", call->output_counts, info->gathers, seat.ranks))
        return QC_ERROR_ARGUMENT;
    if (info->sums && !(qc_pattern_of(op, seat.ranks) & QC_FILLS_ALIKE))
        return qc_fail(QC_ERROR_ARGUMENT, "no algorithm runs %s, as it leaves a rank out of a sum",
                       name);
    return info->check ? info->check(name, call, seat) : QC_OK;
}

qc_status qc_check_sum(const char *name, const qc_call *call, qc_seat seat) {
    (void)seat;
    const qc_format format = call->format;
    if (!qc_is_plain(call->output_type))
        return qc_fail(QC_ERROR_ARGUMENT,
                       "the output_type of %s must be fp32, fp16, bf16, fp64, int32 or int64",
                       name);
    if (format.codes && qc_format_fault(format))
        return qc_fail(QC_ERROR_ARGUMENT, "%s", qc_format_fault(format));
    if (format.codes && !qc_is_float(call->input_type) && call->input_type != format.codes)
        return qc_fail(QC_ERROR_ARGUMENT,
                       "with a format, input_type must be fp32, fp16, bf16 or format.codes");
    if (!format.codes && !qc_is_plain(call->input_type))
        return qc_fail(QC_ERROR_ARGUMENT,
                       "input_type must be fp32, fp16, bf16, fp64, int32, int64 or format.codes");
    const qc_encoding sent =
        format.codes ? qc_format_encoding(format) : qc_plain_encoding(call->input_type);
    const char *fault = qc_reduction_fault(call->reduction, sent, call->output_type);
    return fault ? qc_fail(QC_ERROR_ARGUMENT, "%s", fault) : QC_OK;
}

qc_status qc_check_copy(const char *name, const qc_call *call, qc_seat seat) {
    (void)seat;
    if (qc_is_plain(call->output_type) && call->input_type == call->output_type &&
        !call->format.codes)
        return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "%s takes one unquantized type and no format", name);
}

qc_status qc_check_input_slices(const qc_call *call, int ranks) {
    const size_t unit = call->format.codes ? qc_format_group(call->format) : 1;
    if (!call->input_counts) {
        if (ranks == 1 || call->elements % ((size_t)ranks * unit) == 0) return QC_OK;
        return qc_fail(QC_ERROR_ARGUMENT, "%zu elements do not split into %d equal slices%s",
                       call->elements, ranks, unit > 1 ? " of whole groups" : "");
    }
    size_t total = 0;
    for (int rank = 0; rank < ranks; total += call->input_counts[rank++])
        if (ranks > 1 && call->input_counts[rank] % unit)
            return qc_fail(QC_ERROR_ARGUMENT, "input_counts[%d] is %zu, not whole groups of %zu",
                           rank, call->input_counts[rank], unit);
    if (total == call->elements) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "input_counts add up to %zu, but there are %zu elements",
                   total, call->elements);
}

void qc_lay_slices(qc_span *slices, int ranks, const size_t *counts, size_t usual) {
    size_t first = 0;
    for (int rank = 0; rank < ranks; first += slices[rank++].count)
        slices[rank] = (qc_span){first, counts ? counts[rank] : usual};
}

void qc_repeat_span(qc_span *spans, int ranks, size_t count) {
    for (int rank = 0; rank < ranks; rank++)
        spans[rank] = (qc_span){0, count};
}

void qc_route_whole(const qc_call *call, qc_seat seat, qc_routes *routes) {
    qc_repeat_span(routes->sends, seat.ranks, call->elements);
    qc_repeat_span(routes->receives, seat.ranks, call->elements);
}

double qc_peers_share(int ranks) {
    return (ranks - 1.0) / ranks;
}

size_t qc_extent(const qc_span *spans, int ranks) {
    size_t end = 0;
    for (int rank = 0; rank < ranks; rank++)
        end = qc_max(end, spans[rank].first + spans[rank].count);
    return end;
}

qc_in_place qc_in_place_of(const qc_routes *routes, int rank) {
    const size_t from = routes->sends[rank].first, to = routes->receives[rank].first;
    return (qc_in_place){qc_max(from, to) - from, qc_max(from, to) - to};
}

bool qc_overwrites_input(const qc_routes *routes, qc_seat seat) {
    const qc_in_place starts = qc_in_place_of(routes, seat.rank);
    const qc_span input = {starts.input_first, qc_extent(routes->sends, seat.ranks)};
    for (int peer = 0; peer < seat.ranks; peer++) {
        const qc_span part = routes->receives[peer];
        if (peer != seat.rank &&
            qc_overlap((qc_span){starts.output_first + part.first, part.count}, input))
            return true;
    }
    return false;
}

bool qc_fits_in_place(const qc_op_info *op, const qc_routes *routes, qc_seat seat) {
    return op->sums || !qc_overwrites_input(routes, seat) ||
           !memcmp(routes->sends, routes->receives, (size_t)seat.ranks * sizeof(qc_span));
}
