#include "cases/communicator.h"

#include "cases/baselines/reference.h"
#include "collective/comm.h"

void qc_comm_set_variant(qc_comm *comm, qc_variant variant) {
    const bool is_reference = variant.protocol == QC_PROTOCOL_REFERENCE;
    qc_comm_override(
        comm, (qc_overrides){is_reference ? &qc_reference : NULL, variant.kernels, variant.phases});
}

static double imbalance_of(const qc_plan *plan) {
    const qc_partition *partition = &plan->partition;
    const size_t elements = qc_min(partition->slice_elements, partition->elements);
    const size_t busiest = qc_worker_chunks(partition, 0).count * partition->chunk_elements;
    if (!elements) return 1;
    return (double)qc_min(busiest, elements) * plan->envelope.signature.active_workers /
           (double)elements;
}

qc_status qc_resolve(qc_comm *comm, qc_op op, const qc_call *call, qc_resolved *resolved) {
    const qc_status status = qc_plan_call(comm, op, call);
    if (status) return status;
    const qc_plan *plan = comm->plan;
    *resolved = (qc_resolved){
        .tuning = plan->tuning,
        .isa = comm->kernels->isa,
        .from_profile = plan->from_profile,
        .imbalance = imbalance_of(plan),
    };
    return QC_OK;
}

const qc_tuning *qc_comm_kernel_tuning(const qc_comm *comm, const qc_kernel_job *job,
                                       size_t elements) {
    return qc_profile_find_kernel(comm->profile, job, elements);
}

/* The largest slot that the call needs with any algorithm that it may get. */
static size_t slot_bytes_of(qc_plan *plan, qc_op op, int ranks, size_t chunk) {
    const qc_call *call = &plan->call;
    const qc_job job = qc_plan_job(plan, op, 1);
    const qc_algorithm asked =
        qc_algorithm_runs(call->algorithm, op, ranks) ? call->algorithm : QC_ALGORITHM_ONE_SHOT;
    size_t bytes = 0;
    for (int each = 0; each < QC_ALGORITHM_COUNT; each++) {
        if (call->algorithm ? each != (int)asked : !qc_algorithm_runs(each, op, ranks)) continue;
        qc_plan_algorithm(plan, &job, each);
        const size_t slice =
            qc_round_up(qc_divide_up(call->elements, (size_t)ranks), qc_slice_unit(plan));
        const size_t elements = qc_min(chunk, plan->slices > 1 ? slice : call->elements);
        bytes = qc_max(bytes, qc_algorithm_codes[each]->slot_bytes(plan, elements));
    }
    return bytes;
}

qc_status qc_size_options(qc_comm_options *options, qc_protocol protocol, qc_op op,
                          const qc_call *call) {
    if (!options->window_bytes) options->window_bytes = QC_DEFAULT_WINDOW_BYTES;
    if (!qc_ops[op].has_data) return QC_OK;
    qc_plan plan;
    const qc_status status = qc_plan_types(&plan, op, call, options->ranks);
    if (status) return status;

    const size_t chunk = qc_round_up(qc_max(call->chunk_elements, 1), plan.sent.group);
    size_t slot_bytes = slot_bytes_of(&plan, op, options->ranks, chunk);
    if (qc_sums_per_host(&plan.op, call)) {
        plan.sent.group = plan.crossing.group;
        const size_t slice = qc_divide_up(call->elements, (size_t)options->ranks);
        const size_t elements = qc_round_up(qc_min(chunk, slice), plan.sent.group);
        slot_bytes = qc_max(slot_bytes, qc_per_host.slot_bytes(&plan, elements));
    }
    if (protocol == QC_PROTOCOL_REFERENCE && plan.op.sums) {
        slot_bytes = qc_reference_slot_bytes(qc_min(chunk, call->elements));
        options->buffer_bytes = qc_max(options->buffer_bytes, qc_reference_buffer_bytes(&plan));
    }
    options->window_bytes =
        qc_max(options->window_bytes, qc_round_up(qc_ring_bytes(slot_bytes), QC_RING_UNIT_BYTES));
    return QC_OK;
}

qc_region qc_comm_window(const qc_comm *comm, int rank) {
    const int local = qc_local_rank(comm, rank);
    if (local < 0) return (qc_region){0};
    return (qc_region){qc_window(&comm->windows, local), comm->windows.used_bytes};
}

bool qc_comm_memory_bound(const qc_comm *comm) {
    return comm->windows.bound;
}

void qc_comm_on_workers(qc_comm *comm, qc_task_fn *task, void *argument) {
    comm->parallel(comm->parallel_context, comm->windows.workers, task, argument);
}
