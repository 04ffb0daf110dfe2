#include "collective/plan.h"

#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"

#define MAX_ELEMENTS ((size_t)1 << 48)

#define CODE(value, name, code, ...) [value] = &(code),
const qc_algorithm_code *const qc_algorithm_codes[QC_ALGORITHM_COUNT] = {QC_ALGORITHMS(CODE)};

static qc_status check_types(const qc_op_info *op, const qc_call *call) {
    if (!qc_is_float(call->output_type))
        return qc_fail(QC_ERROR_ARGUMENT, "output_type must be fp32, fp16 or bf16");
    if (op->has_data && !op->sums && (call->input_type != call->output_type || call->format.codes))
        return qc_fail(QC_ERROR_ARGUMENT, "%s takes one float type and no format", op->name);
    if (call->format.codes && qc_format_fault(call->format))
        return qc_fail(QC_ERROR_ARGUMENT, "%s", qc_format_fault(call->format));
    if (!qc_is_float(call->input_type) &&
        (!call->format.codes || call->input_type != call->format.codes))
        return qc_fail(QC_ERROR_ARGUMENT, "input_type must be fp32, fp16, bf16 or format.codes");
    return QC_OK;
}

static qc_status check_sizes(const qc_op_info *op, const qc_call *call, int ranks) {
    if (call->elements > MAX_ELEMENTS || call->chunk_elements > MAX_ELEMENTS)
        return qc_fail(QC_ERROR_ARGUMENT, "elements and chunk_elements must be at most 2^48");
    if ((unsigned)call->algorithm >= QC_ALGORITHM_COUNT || (unsigned)call->store >= QC_STORE_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "unknown algorithm or kind of store");
    if ((unsigned)call->sum >= QC_SUM_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "sum must be QC_SUM_EXACT or QC_SUM_PER_HOST");
    if ((unsigned)call->reduction >= QC_REDUCTION_COUNT)
        return qc_fail(QC_ERROR_ARGUMENT, "reduction must be QC_REDUCE_SUM or QC_REDUCE_MEAN");
    if (!op->scatters || ranks == 1) return QC_OK;

    const size_t unit = call->format.codes ? qc_format_group(call->format) : 1;
    if (call->elements % ((size_t)ranks * unit) == 0) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "%zu elements do not split into %d equal slices%s",
                   call->elements, ranks, unit > 1 ? " of whole groups" : "");
}

qc_status qc_plan_types(qc_plan *plan, qc_op op, const qc_call *call, int ranks) {
    if (check_types(&qc_ops[op], call) || check_sizes(&qc_ops[op], call, ranks))
        return QC_ERROR_ARGUMENT;

    *plan = (qc_plan){.op = qc_ops[op], .ranks = ranks, .call = *call};
    const bool per_host = qc_sums_per_host(&plan->op, call),
               is_float = qc_is_float(call->input_type);
    plan->sent = (qc_coding){(qc_encoding)call->input_type, QC_MIN_GROUP, QC_MX_CEIL};
    plan->crossing = plan->sent;
    plan->divisor = plan->op.sums && call->reduction == QC_REDUCE_MEAN ? ranks : 1;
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
    plan->output_bytes = call->elements * qc_float_bytes(call->output_type);
    if (plan->op.scatters) plan->output_bytes /= (size_t)ranks;
    if (plan->op.gathers) plan->output_bytes *= (size_t)ranks;
    return QC_OK;
}

static const qc_algorithm_code *code_of(const qc_plan *plan) {
    return plan->sums_hosts ? &qc_per_host : qc_algorithm_codes[plan->tuning.algorithm];
}

static qc_tuning look_up(qc_comm *comm, qc_plan *plan, const qc_job *job) {
    /* A profile knows nothing of sums per host. */
    if (!comm->profile || !plan->op.has_data || plan->sums_hosts) return (qc_tuning){0};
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
    const qc_algorithm_code *code = code_of(plan);
    const bool fills_slots = comm->link && comm->link->wants_full_slots;
    const size_t bytes =
        fills_slots ? comm->windows.slot_bytes : qc_auto_message_bytes(&comm->caches);
    const size_t share = qc_divide_up(slice_elements, (size_t)plan->tuning.active_workers);
    if (plan->sums_hosts) { /* a packet has two parts */
        const size_t eager = qc_longest_part(&plan->crossing, QC_EAGER_BYTES / 2);
        return qc_min(qc_auto_per_host_chunk(share, plan->ranks), fills_slots ? SIZE_MAX : eager);
    }
    if (!plan->shares_slots) return code->longest_chunk(plan, bytes);
    return qc_auto_handed_over(share, code->longest_chunk(plan, bytes / 2));
}

static size_t choose_chunk(qc_comm *comm, const qc_plan *plan, size_t profile_chunk) {
    const qc_algorithm_code *code = code_of(plan);
    const size_t slice_elements = qc_divide_up(plan->call.elements, (size_t)plan->slices);
    const size_t room = code->longest_chunk(plan, comm->windows.slot_bytes);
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

/* Whether the pieces of slots hold the call's chunk, or else one that is worth its flags. */
static bool has_room_to_hand_over(const qc_comm *comm, qc_plan plan, const qc_job *job) {
    const qc_call *call = &plan.call;
    qc_plan_algorithm(&plan, job, QC_ALGORITHM_HAND_OVER);
    const size_t chunk = qc_min(call->chunk_elements ? call->chunk_elements : QC_LEAST_HANDED_OVER,
                                qc_divide_up(call->elements, (size_t)plan.slices));
    return qc_round_up(qc_max(chunk, 1), qc_slice_unit(&plan)) <=
           qc_hand_over.longest_chunk(&plan, comm->windows.slot_bytes);
}

static qc_algorithm choose_algorithm(const qc_comm *comm, const qc_plan *plan, const qc_job *job,
                                     qc_algorithm profiled) {
    const qc_call *call = &plan->call;
    /* Which of them cuts the tensor into a slice per rank. */
    if (plan->sums_hosts) return plan->op.scatters ? QC_ALGORITHM_ONE_SHOT : QC_ALGORITHM_TWO_SHOT;
    const qc_algorithm shots =
        qc_auto_shots(&comm->caches, job, call->elements, call->output_type, comm->link);
    /* A hand-over would copy an input that peers can read where it is. */
    const bool may_be_shared = comm->windows.buffer_bytes && !plan->quantizes;
    qc_algorithm chosen =
        first_set(call->algorithm, profiled,
                  may_be_shared ? shots
                                : qc_auto_algorithm(&comm->caches, job, call->elements,
                                                    call->output_type, shots));
    if (qc_shares_slots(chosen) && (comm->link || comm->ranks == 1 ||
                                    (!call->algorithm && !has_room_to_hand_over(comm, *plan, job))))
        chosen = shots;
    return qc_algorithm_runs(chosen, job->op, job->ranks) ? chosen : QC_ALGORITHM_ONE_SHOT;
}

static void tune(qc_comm *comm, qc_plan *plan, const qc_job *job) {
    const qc_call *call = &plan->call;
    const qc_tuning profiled = look_up(comm, plan, job);
    qc_tuning *tuning = &plan->tuning;

    tuning->algorithm = choose_algorithm(comm, plan, job, profiled.algorithm);
    qc_plan_algorithm(plan, job, tuning->algorithm);
    const bool is_alone = comm->ranks == 1 && !plan->quantizes && !plan->op.gathers;
    plan->run = is_alone ? qc_run_alone : code_of(plan)->run;

    tuning->store = first_set(call->store, profiled.store, QC_STORE_AUTO);
    tuning->active_workers = first_set(call->active_workers, profiled.active_workers,
                                       qc_auto_workers(job, call->elements));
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
    /* A hand-over fetches the peers' lines itself. */
    const unsigned from_peers = comm->ranks > 1 && !plan->shares_slots ? QC_HINT_PREFETCH : 0;
    plan->stage_hints = qc_output_hints(&caches, QC_STORE_CACHED, own_bytes) | to_window;
    if (!plan->quantizes) plan->stage_hints |= from_peers;
    plan->prefetches_input = qc_auto_prefetches_input(&caches);
    plan->relay_hints = from_peers | to_window;
    plan->output_hints = from_peers | qc_output_hints(&caches, *store, own_bytes);
}

/* A kernel was tuned on its own core's data, so lines from peers are prefetched regardless. */
static unsigned tuned_hints(const qc_comm *comm, qc_kernel_job job, size_t elements,
                            bool meets_peers) {
    const qc_tuning *tuned = qc_profile_find_kernel(comm->profile, &job, elements);
    qc_blocking sizes = tuned ? tuned->blocking : (qc_blocking){0};
    if (meets_peers && sizes.prefetch_bytes == QC_PREFETCH_OFF) sizes.prefetch_bytes = 0;
    return qc_blocking_hints(sizes);
}

/* The kind of store stays the collective's choice. */
static void follow_kernel_entries(const qc_comm *comm, qc_plan *plan, const qc_job *job) {
    const size_t elements = plan->call.elements;
    const qc_encoding input = (qc_encoding)job->input_type, sent = job->sent;
    const qc_kernel_job copy = {QC_KERNEL_COPY, 1, job->workers, sent, sent};
    const qc_kernel_job quantize = {QC_KERNEL_QUANTIZE, 1, job->workers, input, sent};
    const qc_kernel_job sum = {QC_KERNEL_FUSED, job->ranks, job->workers, sent,
                               (qc_encoding)plan->call.output_type};
    const bool has_peers = job->ranks > 1;
    plan->stage_hints |= plan->quantizes ? tuned_hints(comm, quantize, elements, false)
                                         : tuned_hints(comm, copy, elements, has_peers);
    const unsigned onward = tuned_hints(comm, plan->op.sums ? sum : copy, elements, has_peers);
    plan->relay_hints |= onward;
    plan->output_hints |= onward;
}

static void sign(qc_plan *plan, qc_op op, bool is_custom) {
    plan->envelope.signature = (qc_signature){
        .elements = plan->call.elements,
        .chunk_elements = plan->tuning.chunk_elements,
        .group = (uint16_t)plan->crossing.group,
        .active_workers = (uint16_t)plan->tuning.active_workers,
        .op = (uint8_t)op,
        .sent = (uint8_t)plan->crossing.encoding,
        .input_type = (uint8_t)plan->call.input_type,
        .output_type = (uint8_t)plan->call.output_type,
        .mx_rule = (uint8_t)plan->crossing.mx_rule,
        .algorithm = (uint8_t)plan->tuning.algorithm,
        .is_custom = is_custom,
        .sum = qc_sums_per_host(&plan->op, &plan->call),
        .reduction = (uint8_t)(plan->op.sums ? plan->call.reduction : QC_REDUCE_SUM),
    };
}

static qc_status check_room(const qc_comm *comm, const qc_plan *plan) {
    const size_t chunk = qc_chunk_elements(&plan->partition, 0, 0).count;
    const size_t needed = code_of(plan)->slot_bytes(plan, chunk);
    if (needed <= comm->windows.slot_bytes) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "a chunk of %zu elements needs window_bytes of %zu, not %zu",
                   chunk, qc_round_up(qc_ring_bytes(needed), QC_RING_UNIT_BYTES),
                   comm->windows.ring_bytes);
}

/* Kept out of line, so that a repeated call does not pay for its registers and stack. */
__attribute__((noinline)) static qc_status make_plan(qc_comm *comm, qc_op op, const qc_call *call) {
    qc_plan *plan = comm->plan;
    const int workers = comm->windows.workers;
    if (call->active_workers < 0 || call->active_workers > workers)
        return qc_fail(QC_ERROR_ARGUMENT, "active_workers is %d, but the group has %d per rank",
                       call->active_workers, workers);
    qc_status status = qc_plan_types(plan, op, call, comm->ranks);
    if (status) return status;

    plan->sums_hosts = comm->link && qc_sums_per_host(&plan->op, call);
    if (plan->sums_hosts) plan->sent.group = plan->crossing.group; /* chunks are whole groups */
    const qc_custom_algorithm *custom =
        plan->op.sums && plan->divisor == 1 ? comm->overrides.algorithm : NULL;
    const qc_job job = qc_plan_job(plan, op, workers);
    qc_tuning *tuning = &plan->tuning;
    if (custom) {
        *tuning = custom->tune(comm, call);
        qc_plan_algorithm(plan, &job, tuning->algorithm);
        plan->run = custom->run;
    } else {
        tune(comm, plan, &job);
    }
    tuning->chunk_elements = qc_round_up(tuning->chunk_elements, plan->sent.group);
    choose_hints(comm, plan);
    if (comm->profile && !custom && !plan->sums_hosts) follow_kernel_entries(comm, plan, &job);
    sign(plan, op, custom);

    plan->partition =
        qc_partition_make(call->elements, plan->slices, plan->op.scatters ? 1 : qc_slice_unit(plan),
                          tuning->chunk_elements, tuning->active_workers);
    if (plan->op.scatters) plan->output_first = (size_t)comm->rank * plan->partition.slice_elements;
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
    /* Summing the whole input in place would overwrite what peers have yet to read. */
    return plan->slices > 1 || plan->op.gathers || plan->op.scatters || call->input != call->output;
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
    if (!qc_ops[op].has_data) call = &empty;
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
