#include "collective/plan.h"

#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"

#define MAX_ELEMENTS ((size_t)1 << 48)

static qc_status check_choices(const qc_call *call) {
    if (call->elements > MAX_ELEMENTS || call->chunk_elements > MAX_ELEMENTS)
        return qc_fail(QC_ERROR_ARGUMENT, "elements and chunk_elements must be at most 2^48");
    if ((unsigned)call->algorithm >= QC_ALGORITHM_COUNT || (unsigned)call->store >= QC_STORE_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "unknown algorithm or kind of store");
    if ((unsigned)call->sum >= QC_SUM_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "sum must be QC_SUM_EXACT or QC_SUM_PER_HOST");
    if ((unsigned)call->reduction >= QC_REDUCTION_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "reduction must be QC_REDUCE_SUM or QC_REDUCE_MEAN");
    return QC_OK;
}

static qc_status check_slices(const qc_call *call, int slices) {
    const size_t unit = call->format.codes ? qc_format_group(call->format) : 1;
    if (slices == 1 || call->elements % ((size_t)slices * unit) == 0) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "%zu elements do not split into %d equal slices%s",
                   call->elements, slices, unit > 1 ? " of whole groups" : "");
}

static bool sums_per_host(const qc_plan *plan) {
    return plan->op->sums && plan->call.sum == QC_SUM_PER_HOST;
}

qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, int ranks, int workers) {
    const qc_op_info *info = qc_ops[op];
    const int slices = info->slicing(ranks).input;
    if (qc_has_data(op) &&
        (info->check(qc_op_names[op], call) || check_choices(call) || check_slices(call, slices)))
        return QC_ERROR_ARGUMENT;

    *plan = (qc_plan){.op = info, .call = *call, .scatters = slices > 1};
    const bool per_host = sums_per_host(plan), is_float = qc_is_float(call->input_type);
    plan->sent = (qc_coding){(qc_encoding)call->input_type, QC_MIN_GROUP, QC_MX_CEIL};
    plan->crossing = plan->sent;
    plan->divisor = plan->op->sums && call->reduction == QC_REDUCE_MEAN ? ranks : 1;
    /* A host's sum may be too large for fp16 where the mean is not. */
    const bool widens = plan->divisor > 1 && call->output_type == QC_FP16;
    if (per_host) plan->crossing.encoding = (qc_encoding)(widens ? QC_FP32 : call->output_type);
    if (call->format.codes) {
        const bool has_rule = (is_float || per_host) && call->format.scale == QC_SCALE_MX;
        plan->crossing =
            (qc_coding){qc_format_encoding(call->format), qc_format_group(call->format),
                        has_rule ? call->format.mx_rule : QC_MX_CEIL};
        plan->quantizes = is_float && !per_host;
        if (plan->quantizes || !is_float) plan->sent = plan->crossing;
    }
    const qc_encoding held = plan->quantizes ? (qc_encoding)call->input_type : plan->sent.encoding;
    plan->input_bytes = qc_data_bytes(held, call->elements);
    plan->scales_bytes = qc_scale_bytes(held, plan->sent.group, call->elements);
    plan->output_bytes =
        qc_output_elements(info, call->elements, ranks) * qc_float_bytes(call->output_type);
    plan->job = (qc_job){op, ranks, workers, plan->sent.encoding, call->input_type};
    return QC_OK;
}

qc_setting qc_setting_here(const qc_comm_options *options) {
    return (qc_setting){qc_this_machine(), qc_cpu_info()->caches,
                        qc_slot_bytes(options->window_bytes), .has_buffer = options->buffer_bytes};
}

/* Returns whether the profile applies. It has no entries for barriers or for QC_SUM_PER_HOST. */
static bool follows_profile(const qc_comm *comm, const qc_plan *plan) {
    return comm->profile && qc_has_data(plan->job.op) && !(comm->link && sums_per_host(plan));
}

static qc_tuning look_up(qc_comm *comm, qc_plan *plan) {
    const qc_job *job = &plan->job;
    if (!follows_profile(comm, plan)) return (qc_tuning){0};
    const qc_tuning *found = qc_profile_find(comm->profile, job, plan->call.elements);
    plan->from_profile = found;
    if (found) return *found;
    qc_warn(&comm->warnings,
            "the profile has no entry for this job, or not at every size: op=%s ranks=%d "
            "workers=%d format=%s in=%s place=%s",
            qc_op_names[job->op], job->ranks, job->workers, qc_encodings[job->sent].name,
            qc_type_names[job->input_type], comm->placement);
    return (qc_tuning){0};
}

static size_t chunk_by_rule(const qc_comm *comm, const qc_plan *plan, size_t slice_elements) {
    const qc_algorithm_info *algorithm = plan->algorithm;
    if (!algorithm->auto_chunk)
        return algorithm->longest_chunk(plan, qc_auto_message_bytes(&comm->setting));
    const size_t share = qc_divide_up(slice_elements, (size_t)plan->tuning.active_workers);
    return algorithm->auto_chunk(plan, &comm->setting, share);
}

static size_t choose_chunk(qc_comm *comm, const qc_plan *plan, size_t profile_chunk) {
    const size_t slice_elements = qc_divide_up(plan->call.elements, (size_t)plan->slices);
    const size_t room = plan->algorithm->longest_chunk(plan, comm->windows.slot_bytes);
    if (qc_min(profile_chunk, slice_elements) > room)
        qc_warn(&comm->warnings, "the profile's chunk of %zu does not fit window_bytes",
                profile_chunk);

    const size_t wanted = profile_chunk ? profile_chunk : chunk_by_rule(comm, plan, slice_elements);
    const size_t group = plan->sent.group;
    const size_t unit = room >= QC_AUTO_CHUNK_UNIT ? qc_max(group, QC_AUTO_CHUNK_UNIT) : group;
    return qc_balanced_chunk(slice_elements, plan->tuning.active_workers, unit,
                             qc_min(wanted, room));
}

static int first_set(int asked, int profiled, int by_rule) {
    return asked ? asked : profiled ? profiled : by_rule;
}

static void tune(qc_comm *comm, qc_plan *plan) {
    const qc_call *call = &plan->call;
    const qc_tuning profiled = look_up(comm, plan);
    qc_tuning *tuning = &plan->tuning;

    const qc_algorithm asked = first_set(call->algorithm, profiled.algorithm, QC_ALGORITHM_AUTO);
    qc_plan_algorithm(plan, qc_choose_algorithm(plan, &comm->setting, asked));
    const bool is_alone =
        comm->ranks == 1 && !plan->quantizes && (plan->gets_sum || !call->elements);
    plan->run = is_alone ? qc_run_alone : plan->algorithm->run;

    tuning->store = first_set(call->store, profiled.store, QC_STORE_AUTO);
    tuning->active_workers = first_set(call->active_workers, profiled.active_workers,
                                       qc_auto_workers(&plan->job, call->elements));
    tuning->chunk_elements = call->chunk_elements
                                 ? call->chunk_elements
                                 : choose_chunk(comm, plan, profiled.chunk_elements);
}

static void choose_hints(const qc_comm *comm, qc_plan *plan) {
    const size_t own_bytes = plan->input_bytes + plan->scales_bytes + plan->output_bytes;
    const qc_caches caches = qc_comm_caches(comm);
    qc_store *store = &plan->tuning.store;
    if (!*store) *store = qc_auto_store(&caches, own_bytes * (size_t)comm->windows.ranks);

    const unsigned to_window = *store == QC_STORE_STREAM_ALL ? QC_HINT_STREAM : 0;
    /* Kernels prefetch the peers' data, except in a hand-over, which does its own prefetching. */
    const unsigned from_peers = comm->ranks > 1 && !plan->shares_slots ? QC_HINT_PREFETCH : 0;
    plan->stage_hints = qc_output_hints(&caches, QC_STORE_CACHED, own_bytes) | to_window;
    if (!plan->quantizes) plan->stage_hints |= from_peers;
    plan->relay_hints = from_peers | to_window;
    plan->output_hints = from_peers | qc_output_hints(&caches, *store, own_bytes);
}

/* Returns the profile's prefetch distance and block size for a kernel. Kernels are tuned on local
 * data, so "no prefetch" is ignored if `meets_peers`, where the lines come from other cores. */
static unsigned tuned_hints(const qc_comm *comm, qc_kernel_job job, size_t elements,
                            bool meets_peers) {
    const qc_tuning *tuned = qc_profile_find_kernel(comm->profile, &job, elements);
    qc_blocking sizes = tuned ? tuned->blocking : (qc_blocking){0};
    if (meets_peers && sizes.prefetch_bytes == QC_PREFETCH_OFF) sizes.prefetch_bytes = 0;
    return qc_blocking_hints(sizes);
}

/* Adds the profile's prefetch distances and block sizes for the call's kernels to the plan's hints.
 * Whether stores bypass the cache is left as it was chosen for the collective. */
static void follow_kernel_entries(const qc_comm *comm, qc_plan *plan) {
    const qc_job *job = &plan->job;
    const size_t elements = plan->call.elements;
    const qc_encoding input = (qc_encoding)job->input_type, sent = job->sent;
    const qc_kernel_job copy = {QC_KERNEL_COPY, 1, job->workers, sent, sent};
    const qc_kernel_job quantize = {QC_KERNEL_QUANTIZE, 1, job->workers, input, sent};
    const qc_kernel_job sum = {QC_KERNEL_FUSED, job->ranks, job->workers, sent,
                               (qc_encoding)plan->call.output_type};
    const bool has_peers = job->ranks > 1;
    plan->stage_hints |= plan->quantizes ? tuned_hints(comm, quantize, elements, false)
                                         : tuned_hints(comm, copy, elements, has_peers);
    const unsigned onward = tuned_hints(comm, plan->op->sums ? sum : copy, elements, has_peers);
    plan->relay_hints |= onward;
    plan->output_hints |= onward;
}

/* Fills in the summary of the call that goes with each message, so ranks can detect a mismatch. */
static void sign(qc_plan *plan, bool is_custom) {
    plan->envelope.signature = (qc_signature){
        .elements = plan->call.elements,
        .chunk_elements = plan->tuning.chunk_elements,
        .group = (uint16_t)plan->crossing.group,
        .active_workers = (uint16_t)plan->tuning.active_workers,
        .op = (uint8_t)plan->job.op,
        .sent = (uint8_t)plan->crossing.encoding,
        .input_type = (uint8_t)plan->call.input_type,
        .output_type = (uint8_t)plan->call.output_type,
        .mx_rule = (uint8_t)plan->crossing.mx_rule,
        .algorithm = (uint8_t)plan->tuning.algorithm,
        .is_custom = is_custom,
        .sum = sums_per_host(plan),
        .reduction = (uint8_t)(plan->op->sums ? plan->call.reduction : QC_REDUCE_SUM),
    };
}

static qc_status check_room(const qc_comm *comm, const qc_plan *plan) {
    const size_t chunk = qc_chunk_elements(&plan->partition, 0, 0).count;
    const size_t needed = plan->algorithm->slot_bytes(plan, chunk);
    if (needed <= comm->windows.slot_bytes) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "a chunk of %zu elements needs window_bytes of %zu, not %zu",
                   chunk, qc_round_up(qc_ring_bytes(needed), QC_RING_UNIT_BYTES),
                   comm->windows.ring_bytes);
}

/* Returns whether peers may read an in-place input directly, because the output overwrites nothing
 * that they still need. That holds for a sum in which each rank sums only its own slice. */
static bool can_share_in_place(const qc_comm *comm, const qc_plan *plan, qc_in_place starts) {
    if (plan->op->sums) return plan->slices > 1;
    const qc_span input = {starts.input_first, plan->call.elements};
    for (int peer = 0; peer < comm->ranks; peer++) {
        const qc_part part =
            qc_part_of(plan->op, input.count, (qc_route){comm->ranks, peer, comm->rank});
        const qc_span written = {starts.output_first + part.output_first, part.count};
        if (peer != comm->rank && qc_overlap(written, input)) return false;
    }
    return true;
}

static void plan_buffers(const qc_comm *comm, qc_plan *plan) {
    const qc_in_place starts =
        qc_in_place_of(plan->op, plan->call.elements, comm->ranks, comm->rank);
    plan->in_place_bytes = ((ptrdiff_t)starts.output_first - (ptrdiff_t)starts.input_first) *
                           (ptrdiff_t)qc_float_bytes(plan->call.output_type);
    plan->can_share_in_place = comm->windows.buffer_bytes && can_share_in_place(comm, plan, starts);
    if (plan->scatters) plan->output_first = (size_t)comm->rank * plan->partition.slice_elements;
}

/* Kept out of line, so that a repeated call does not pay for its registers and stack. */
__attribute__((noinline)) static qc_status make_plan(qc_comm *comm, qc_op op, const qc_call *call) {
    qc_plan *plan = comm->plan;
    const int workers = comm->windows.workers;
    if (call->active_workers < 0 || call->active_workers > workers)
        return qc_fail(QC_ERROR_ARGUMENT,
                       "active_workers is %d, but the communicator has %d per rank",
                       call->active_workers, workers);
    qc_status status = qc_plan_types(plan, op, call, comm->ranks, workers);
    if (status) return status;
    const qc_route own = {comm->ranks, comm->rank, comm->rank};
    plan->gets_sum = plan->op->sums && plan->op->destination(own) != QC_NOWHERE;

    const qc_custom_algorithm *custom = comm->overrides.algorithm;
    if (custom && (!(custom->ops & QC_OP_BIT(op)) || plan->divisor > 1)) custom = NULL;
    qc_tuning *tuning = &plan->tuning;
    if (custom) {
        *tuning = custom->tune(comm, call);
        qc_plan_algorithm(plan, tuning->algorithm);
        plan->run = custom->run;
    } else {
        tune(comm, plan);
    }
    if (comm->link && sums_per_host(plan) && tuning->algorithm != QC_ALGORITHM_PER_HOST)
        return qc_fail(QC_ERROR_UNSUPPORTED, "this %s cannot sum per host", qc_op_names[op]);
    tuning->chunk_elements = qc_round_up(tuning->chunk_elements, plan->sent.group);
    choose_hints(comm, plan);
    if (!custom && follows_profile(comm, plan)) follow_kernel_entries(comm, plan);
    sign(plan, custom);

    plan->partition =
        qc_partition_make(call->elements, plan->slices, plan->scatters ? 1 : qc_slice_unit(plan),
                          tuning->chunk_elements, tuning->active_workers);
    plan_buffers(comm, plan);
    if (plan->partition.chunks < (size_t)tuning->active_workers)
        tuning->active_workers = (int)qc_max(plan->partition.chunks, 1);

    status = custom ? custom->check_room(comm, plan) : check_room(comm, plan);
    plan->valid = !status;
    if (comm->recorder && !status) plan->tally = qc_record_find(comm->recorder, op, call);
    plan->is_direct = tuning->active_workers == 1 && !plan->tally;
    return status;
}

static uint64_t buffer_offset(const qc_windows *windows, const void *start, size_t bytes) {
    const size_t offset = (uintptr_t)start - (uintptr_t)qc_window_buffer(windows, windows->rank);
    const bool inside = offset < windows->buffer_bytes && bytes <= windows->buffer_bytes - offset;
    return inside ? offset : QC_NOT_SHARED;
}

static bool can_share_input(const qc_comm *comm, const qc_plan *plan) {
    const qc_call *call = &plan->call;
    if (!call->elements || comm->link || plan->quantizes || plan->shares_slots ||
        plan->envelope.signature.is_custom)
        return false;
    return plan->can_share_in_place || !qc_is_in_place(plan);
}

static void find_shared_input(const qc_comm *comm, qc_plan *plan) {
    const qc_call *call = &plan->call;
    qc_envelope *envelope = &plan->envelope;
    plan->zero_copy = false;
    if (comm->windows.buffer_bytes && can_share_input(comm, plan)) {
        envelope->input_offset = buffer_offset(&comm->windows, call->input, plan->input_bytes);
        envelope->scales_offset =
            plan->scales_bytes ? buffer_offset(&comm->windows, call->scales, plan->scales_bytes)
                               : 0;
        plan->zero_copy =
            envelope->input_offset != QC_NOT_SHARED && envelope->scales_offset != QC_NOT_SHARED;
    }
    if (!plan->zero_copy) envelope->input_offset = envelope->scales_offset = QC_NOT_SHARED;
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

    qc_plan *plan = comm->plan = &comm->plans[op];
    if (!plan->valid || !qc_is_same_job(&plan->call, call)) {
        status = make_plan(comm, op, call);
        if (status) return status;
    }
    plan->call.input = call->input;
    plan->call.scales = call->scales;
    plan->call.output = call->output;
    plan->envelope.signature.gathered = comm->gathered;
    find_shared_input(comm, plan);
    return QC_OK;
}
