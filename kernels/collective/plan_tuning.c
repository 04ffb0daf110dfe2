/* The part of a plan that depends on the communicator: its profile, caches and windows. */
#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"

qc_setting qc_setting_here(const qc_comm_options *options) {
    return (qc_setting){qc_this_machine(), qc_cpu_info()->caches,
                        qc_slot_bytes(options->window_bytes), .has_buffer = options->buffer_bytes};
}

/* Returns whether the profile applies. A profile has no entries for barriers, or for
 * QC_SUM_PER_HOST across hosts. */
static bool follows_profile(const qc_comm *comm, const qc_plan *plan) {
    return comm->profile && qc_has_data(plan->job.op) && !(comm->link && plan->sums_per_host);
}

static qc_tuning look_up(qc_comm *comm, qc_plan *plan) {
    const qc_job *job = &plan->job;
    if (!follows_profile(comm, plan)) return (qc_tuning){0};
    const qc_tuning *found = qc_profile_find(comm->profile, job, plan->size);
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
    const size_t slice_elements = qc_divide_up(plan->size, (size_t)plan->slices);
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
    const qc_choice choice = qc_choose_algorithm(plan, &comm->setting, asked);
    qc_plan_algorithm(plan, choice.algorithm);
    const bool is_alone = comm->ranks == 1 && !plan->quantizes && (plan->op->sums || !plan->size);
    plan->run = is_alone ? qc_run_alone : plan->algorithm->run;

    const qc_store by_rule = comm->l3_count > 1 ? choice.store_apart : QC_STORE_AUTO;
    tuning->store = first_set(call->store, profiled.store, by_rule);
    tuning->active_workers = first_set(call->active_workers, profiled.active_workers,
                                       qc_auto_workers(&plan->job, plan->size));
    tuning->chunk_elements = call->chunk_elements
                                 ? call->chunk_elements
                                 : choose_chunk(comm, plan, profiled.chunk_elements);
}

/* Returns whether to copy the input to the window with memcpy. The copy kernel calls memcpy when it
 * gets no prefetch hints. Even on CPUs that prefer memcpy, memcpy is faster only for long copies.
 * That rules out a hand-over that sums, and an input of codes shorter than LEAST_CODE_BYTES. */
static bool stages_by_memcpy(const qc_comm *comm, const qc_plan *plan) {
    enum { LEAST_CODE_BYTES = 32 << 10 };
    return comm->setting.machine->prefers_memcpy && !plan->quantizes &&
           !(plan->shares_slots && plan->op->sums) &&
           (!plan->scales_bytes || plan->input_bytes >= LEAST_CODE_BYTES);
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
    if (stages_by_memcpy(comm, plan)) plan->stage_hints = to_window;
    plan->relay_hints = from_peers | to_window;
    plan->output_hints = from_peers | qc_output_hints(&caches, *store, own_bytes);
}

/* Returns the profile's prefetch distance and block size for a kernel, as hints. `meets_peers`
 * means that the kernel uses cache lines that other cores hold. In that case prefetching stays on
 * even if the profile turns it off, since the profile's kernels were timed on a core's own data. */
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
    const size_t elements = plan->size;
    const qc_encoding input = qc_plain_encoding(job->input_type), sent = job->sent;
    const qc_kernel_job copy = {QC_KERNEL_COPY, 1, job->workers, sent, sent};
    const qc_kernel_job quantize = {QC_KERNEL_QUANTIZE, 1, job->workers, input, sent};
    const qc_kernel_job sum = {QC_KERNEL_FUSED, job->ranks, job->workers, sent,
                               qc_plain_encoding(plan->call.output_type)};
    const bool has_peers = job->ranks > 1;
    plan->stage_hints |= plan->quantizes ? tuned_hints(comm, quantize, elements, false)
                                         : tuned_hints(comm, copy, elements, has_peers);
    const unsigned onward = tuned_hints(comm, plan->op->sums ? sum : copy, elements, has_peers);
    plan->relay_hints |= onward;
    plan->output_hints |= onward;
}

/* Adds the tuning to the call's signature, which goes with each message so that ranks can check
 * that their calls match. */
static void sign_tuning(qc_plan *plan, bool is_custom) {
    qc_signature *signature = &plan->envelope.signature;
    signature->chunk_elements = plan->tuning.chunk_elements;
    signature->active_workers = (uint16_t)plan->tuning.active_workers;
    signature->algorithm = (uint8_t)plan->tuning.algorithm;
    signature->is_custom = is_custom;
}

static qc_status check_room(const qc_comm *comm, const qc_plan *plan) {
    const size_t chunk = qc_longest_in_chunk(plan, 0);
    const size_t needed = plan->algorithm->slot_bytes(plan, chunk);
    if (needed <= comm->windows.slot_bytes) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "a chunk of %zu elements needs window_bytes of %zu, not %zu",
                   chunk, qc_round_up(qc_ring_bytes(needed), QC_RING_UNIT_BYTES),
                   comm->windows.ring_bytes);
}

static void cut_into_chunks(qc_plan *plan) {
    qc_tuning *tuning = &plan->tuning;
    plan->partition =
        qc_partition_make(plan->size, plan->slices, plan->relays ? qc_slice_unit(plan) : 1,
                          tuning->chunk_elements, tuning->active_workers);
    for (int rank = 0; plan->relays && rank < plan->slices; rank++)
        plan->routes.sends[rank] = qc_even_slice(&plan->partition, rank);
    if (plan->partition.chunks < (size_t)tuning->active_workers)
        tuning->active_workers = (int)qc_max(plan->partition.chunks, 1);
}

/* Returns the algorithm that qc_comm_override() has installed, such as a baseline's. Returns NULL
 * if there is none, or if it cannot run this call. Such an algorithm supports only QC_REDUCE_SUM on
 * floats or codes, with slices of equal length. */
static const qc_custom_algorithm *custom_for(const qc_comm *comm, const qc_plan *plan) {
    const qc_custom_algorithm *custom = comm->overrides.algorithm;
    const bool is_usual = !plan->is_uneven && plan->formula.reduction == QC_REDUCE_SUM &&
                          qc_is_float(plan->call.output_type);
    return custom && custom->ops & QC_OP_BIT(plan->job.op) && is_usual ? custom : NULL;
}

qc_status qc_plan_tuning(qc_comm *comm, qc_plan *plan) {
    const qc_custom_algorithm *custom = custom_for(comm, plan);
    qc_tuning *tuning = &plan->tuning;
    if (plan->call.active_workers < 0 || plan->call.active_workers > comm->windows.workers)
        return qc_fail(QC_ERROR_ARGUMENT,
                       "active_workers is %d, but the communicator has %d per rank",
                       plan->call.active_workers, comm->windows.workers);
    if (custom) {
        *tuning = custom->tune(comm, &plan->call);
        qc_plan_algorithm(plan, tuning->algorithm);
        plan->run = custom->run;
    } else {
        tune(comm, plan);
    }
    if (comm->link && plan->sums_per_host && tuning->algorithm != QC_ALGORITHM_PER_HOST)
        return qc_fail(QC_ERROR_UNSUPPORTED, "this %s cannot sum per host",
                       qc_op_names[plan->job.op]);
    tuning->chunk_elements = qc_round_up(tuning->chunk_elements, plan->sent.group);
    choose_hints(comm, plan);
    if (!custom && follows_profile(comm, plan)) follow_kernel_entries(comm, plan);
    sign_tuning(plan, custom);
    cut_into_chunks(plan);

    /* If each rank sums its own slice, then an in-place sum overwrites no input that a peer has yet
     * to read. So peers may read that input directly. */
    if (plan->op->sums) plan->can_share_in_place = plan->slices > 1;
    if (custom) return custom->check_room(comm, plan);
    plan->is_short =
        !plan->shares_slots && plan->partition.chunks <= 1 &&
        plan->algorithm->slot_bytes(plan, qc_longest_in_chunk(plan, 0)) <= QC_SHORT_SLOT_BYTES;
    return check_room(comm, plan);
}
