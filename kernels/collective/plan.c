#include "collective/plan.h"

#include "collective/comm.h"

/* ---- What follows from the call alone ---- */

static uint64_t mix(uint64_t digest, uint64_t value) {
    digest = (digest ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 32;
}

static void plan_codings(qc_plan *plan) {
    const qc_call *call = &plan->call;
    const bool is_float = qc_is_float(call->input_type);
    const bool adds = plan->op->sums && call->reduction <= QC_REDUCE_MEAN;
    plan->sums_per_host = adds && call->sum == QC_SUM_PER_HOST && qc_is_float(call->output_type);
    plan->formula =
        adds ? qc_sum_over(call->reduction == QC_REDUCE_MEAN ? plan->job.ranks : 1)
             : (qc_formula){plan->op->sums ? call->reduction : QC_REDUCE_SUM, .divisor = 1};
    plan->sent = (qc_coding){qc_plain_encoding(call->input_type), QC_MIN_GROUP, QC_MX_CEIL};
    plan->crossing = plan->sent;
    /* A host's partial sum can overflow fp16 even if the final mean fits, so it is sent as fp32. */
    const bool widens = plan->formula.divisor > 1 && call->output_type == QC_FP16;
    if (plan->sums_per_host)
        plan->crossing.encoding = qc_plain_encoding(widens ? QC_FP32 : call->output_type);
    if (!call->format.codes) return;
    const bool has_rule = (is_float || plan->sums_per_host) && call->format.scale == QC_SCALE_MX;
    plan->crossing = (qc_coding){qc_format_encoding(call->format), qc_format_group(call->format),
                                 has_rule ? call->format.mx_rule : QC_MX_CEIL};
    plan->quantizes = is_float && !plan->sums_per_host;
    if (plan->quantizes || !is_float) plan->sent = plan->crossing;
}

/* Sets plan->size, the number of elements for which the call is tuned. Returns a value that the
 * ranks compare to detect calls that differ: plan->size, or a hash of the slices' lengths if they
 * are unequal. An all-to-all with counts returns 0, since its ranks exchange and compare the counts
 * themselves. */
static uint64_t plan_size(qc_plan *plan, int ranks) {
    const qc_op_info *op = plan->op;
    const qc_routes *routes = &plan->routes;
    plan->size = plan->call.elements;
    if (!qc_has_counts(&plan->call)) return plan->size;

    const qc_span *slices = op->scatters ? routes->sends : routes->receives;
    size_t longest = 0;
    uint64_t digest = 0;
    for (int rank = 0; rank < ranks; rank++) {
        longest = qc_max(longest, qc_max(routes->sends[rank].count, routes->receives[rank].count));
        plan->is_uneven |= slices[rank].count != slices->count;
        digest = mix(digest + 1, slices[rank].count);
    }
    plan->size = longest * (size_t)(op->scatters ? ranks : 1);
    plan->trades_counts = op->scatters && op->gathers;
    plan->is_uneven |= plan->trades_counts;
    return plan->trades_counts ? 0 : plan->is_uneven ? digest : plan->size;
}

static void plan_buffers(qc_plan *plan, qc_seat seat) {
    const qc_call *call = &plan->call;
    const qc_routes *routes = &plan->routes;
    const qc_encoding held =
        plan->quantizes ? qc_plain_encoding(call->input_type) : plan->sent.encoding;
    const size_t read = qc_extent(routes->sends, seat.ranks);
    plan->element_bytes = qc_type_bytes(call->output_type, 1);
    plan->input_bytes = qc_data_bytes(held, read);
    plan->scales_bytes = qc_scale_bytes(held, plan->sent.group, read);
    plan->output_bytes = qc_extent(routes->receives, seat.ranks) * plan->element_bytes;
    if (plan->op->sums) plan->output_first = routes->sends[seat.rank].first;

    const qc_in_place starts = qc_in_place_of(routes, seat.rank);
    plan->in_place_bytes = ((ptrdiff_t)starts.output_first - (ptrdiff_t)starts.input_first) *
                           (ptrdiff_t)plan->element_bytes;
    plan->fits_in_place =
        call->input_type == call->output_type && qc_fits_in_place(plan->op, routes, seat);
    plan->can_share_in_place = !plan->op->sums && !qc_overwrites_input(routes, seat);
}

qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, qc_seat seat, int workers) {
    if (qc_check_call(op, call, seat)) return QC_ERROR_ARGUMENT;
    memset(plan, 0, offsetof(qc_plan, routes));
    plan->op = qc_ops[op];
    plan->pattern = qc_pattern_of(op, seat.ranks);
    plan->call = *call;
    plan->job = (qc_job){op, seat.ranks, workers, .input_type = call->input_type};
    plan->op->route(call, seat, &plan->routes);
    plan_codings(plan);
    plan->job.sent = plan->sent.encoding;
    plan_buffers(plan, seat);

    const uint64_t signed_size = plan_size(plan, seat.ranks);
    plan->envelope.input_offset = plan->envelope.scales_offset = QC_NOT_SHARED;
    plan->envelope.signature = (qc_signature){
        .elements = signed_size,
        .group = (uint16_t)plan->crossing.group,
        .op = (uint8_t)op,
        .root = (uint8_t)call->root,
        .sent = (uint8_t)plan->crossing.encoding,
        .input_type = (uint8_t)call->input_type,
        .output_type = (uint8_t)call->output_type,
        .reduction = (uint8_t)(plan->op->sums ? call->reduction : QC_REDUCE_SUM),
        .mx_rule = plan->crossing.mx_rule == QC_MX_FLOOR,
        .sum = plan->sums_per_host,
        .is_uneven = plan->is_uneven,
    };
    return QC_OK;
}

/* ---- Keeping plans ---- */

static qc_seat seat_of(const qc_comm *comm) {
    return (qc_seat){comm->rank, comm->ranks};
}

__attribute__((noinline)) static bool has_routes(const qc_comm *comm, const qc_plan *plan,
                                                 const qc_call *call) {
    const size_t bytes = (size_t)comm->ranks * sizeof(qc_span);
    qc_routes routes;
    plan->op->route(call, seat_of(comm), &routes);
    return !call->input_counts == !plan->call.input_counts &&
           !call->output_counts == !plan->call.output_counts &&
           !memcmp(routes.sends, plan->routes.sends, bytes) &&
           !memcmp(routes.receives, plan->routes.receives, bytes);
}

static inline bool is_plan_of(const qc_comm *comm, const qc_plan *plan, qc_op op,
                              const qc_call *call) {
    if (!plan->valid || plan->job.op != op || plan->call.elements != call->elements ||
        plan->call.root != call->root || !qc_is_same_kind(&plan->call, call))
        return false;
    return (!qc_has_counts(call) && !qc_has_counts(&plan->call)) || has_routes(comm, plan, call);
}

/* Points comm->plan at a cached or new plan for the call. A nonzero `size` overrides plan->size.
 * This function is not inlined, so that a repeated call, which skips it, needs no large stack
 * frame. */
__attribute__((noinline)) static qc_status find_plan(qc_comm *comm, qc_op op, const qc_call *call,
                                                     size_t size) {
    qc_plans *plans = &comm->plans;
    const uint32_t key = (uint32_t)mix(mix(call->elements, size), op | (uint64_t)call->root << 8);
    for (int i = 0; i < QC_KEPT_PLANS; i++) {
        qc_plan *kept = &plans->kept[i];
        if (plans->keys[i] != key || (size && kept->size != size) ||
            !is_plan_of(comm, kept, op, call))
            continue;
        comm->plan = kept;
        return QC_OK;
    }

    const unsigned place = plans->made++ % QC_KEPT_PLANS;
    qc_plan *plan = comm->plan = &plans->kept[place];
    plans->keys[place] = key;
    plan->valid = false;
    qc_status status = qc_plan_types(plan, op, call, seat_of(comm), comm->windows.workers);
    if (size) plan->size = size;
    if (!status) status = qc_plan_tuning(comm, plan);
    if (status) return status;
    if (comm->recorder) plan->tally = qc_record_find(comm->recorder, op, call, plan->is_uneven);
    plan->is_direct = plan->tuning.active_workers == 1 && !plan->tally && !plan->trades_counts;
    plan->valid = true;
    return QC_OK;
}

/* ---- What differs from call to call ---- */

static uint64_t buffer_offset(const qc_windows *windows, const void *start, size_t bytes) {
    const size_t offset = (uintptr_t)start - (uintptr_t)qc_window_buffer(windows, windows->rank);
    const bool inside = offset < windows->buffer_bytes && bytes <= windows->buffer_bytes - offset;
    return inside ? offset : QC_NOT_SHARED;
}

static bool can_share_input(const qc_comm *comm, const qc_plan *plan) {
    if (!plan->input_bytes || comm->link || plan->quantizes || plan->shares_slots ||
        plan->trades_counts || plan->envelope.signature.is_custom ||
        !(plan->pattern & QC_STARTS_ALIKE))
        return false;
    return plan->can_share_in_place || !qc_is_in_place(plan);
}

static void find_shared_input(const qc_comm *comm, qc_plan *plan) {
    const qc_call *call = &plan->call;
    qc_envelope *envelope = &plan->envelope;
    plan->zero_copy = false;
    if (can_share_input(comm, plan)) {
        envelope->input_offset = buffer_offset(&comm->windows, call->input, plan->input_bytes);
        envelope->scales_offset =
            plan->scales_bytes ? buffer_offset(&comm->windows, call->scales, plan->scales_bytes)
                               : 0;
        plan->zero_copy =
            envelope->input_offset != QC_NOT_SHARED && envelope->scales_offset != QC_NOT_SHARED;
    }
    if (!plan->zero_copy) envelope->input_offset = envelope->scales_offset = QC_NOT_SHARED;
}

static inline void take_arguments(const qc_comm *comm, qc_plan *plan, const qc_call *call) {
    plan->call.input = call->input;
    plan->call.scales = call->scales;
    plan->call.output = call->output;
    plan->call.input_counts = call->input_counts;
    plan->call.output_counts = call->output_counts;
    /* Store the tag only if it has changed. The message header (`envelope`) is about to be copied
     * with vector loads, which stall after a narrower store to the same bytes. */
    if (plan->envelope.signature.tag != call->tag)
        plan->envelope.signature.tag = plan->call.tag = call->tag;
    if (plan->formula.reduction == QC_REDUCE_PREMUL_SUM)
        plan->envelope.factor = plan->call.factor = call->factor;
    if (comm->windows.buffer_bytes) find_shared_input(comm, plan);
}

qc_status qc_plan_call(qc_comm *comm, qc_op op, const qc_call *call) {
    static const qc_call empty = {sizeof empty, .input_type = QC_FP32, .output_type = QC_FP32};
    if (!qc_has_data(op)) call = &empty;
    qc_call current;
    qc_status status = QC_OK;
    if (!call || call->struct_bytes != sizeof *call) {
        status = qc_read_call(call, &current);
        if (status) return status;
        call = &current;
    }
    if (!is_plan_of(comm, comm->plan, op, call)) status = find_plan(comm, op, call, 0);
    if (!status) take_arguments(comm, comm->plan, call);
    return status;
}

qc_status qc_plan_size(qc_comm *comm, size_t size) {
    if (comm->plan->size == size) return QC_OK;
    const qc_call call = comm->plan->call;
    const qc_status status = find_plan(comm, comm->plan->job.op, &call, size);
    if (!status) take_arguments(comm, comm->plan, &call);
    return status;
}
