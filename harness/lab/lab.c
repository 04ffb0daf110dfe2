#include "collective/lab.h"

#include "collective/reference.h"

void qc_comm_set_variant(qc_comm *comm, qc_variant variant) {
    if (!variant.kernels) variant.kernels = comm->kernels;
    if (variant.protocol != comm->variant.protocol)
        comm->plans[QC_ALL_REDUCE].valid = comm->plans[QC_REDUCE_SCATTER].valid = false;
    comm->variant = variant;
}

static double imbalance_of(const qc_plan *plan) {
    const qc_partition *partition = &plan->partition;
    const size_t elements = qc_min(partition->slice_elements, partition->elements);
    const size_t busiest = qc_worker_chunks(partition, 0).count * partition->chunk_elements;
    if (!elements) return 1;
    return (double)qc_min(busiest, elements) * plan->envelope.signature.active_workers /
           (double)elements;
}

static size_t wire_bytes_of(const qc_comm *comm, const qc_plan *plan) {
    size_t bytes = 0;
    for (size_t chunk = 0; comm->link && chunk < plan->partition.chunks; chunk++) {
        const size_t longest = qc_chunk_elements(&plan->partition, 0, chunk).count;
        bytes += sizeof(qc_envelope) + qc_part_bytes(&plan->sent, longest);
        if (plan->tuning.algorithm != QC_ALGORITHM_TWO_SHOT) continue;
        const size_t sums = qc_chunk_elements(&plan->partition, comm->rank, chunk).count;
        bytes += sizeof(qc_envelope) + sums * qc_float_bytes(plan->call.output_type);
    }
    return qc_max(bytes, sizeof(qc_envelope)) * (size_t)(comm->ranks - comm->windows.ranks);
}

qc_status qc_resolve(qc_comm *comm, qc_op op, const qc_call *call, qc_resolved *resolved) {
    const qc_status status = qc_plan_call(comm, op, call);
    if (status) return status;
    const qc_plan *plan = comm->plan;
    *resolved = (qc_resolved){
        .tuning = plan->tuning,
        .isa = comm->kernels->isa,
        .from_profile = plan->from_profile,
        .zero_copy = plan->zero_copy,
        .imbalance = imbalance_of(plan),
        .wire_bytes = wire_bytes_of(comm, plan),
    };
    return QC_OK;
}

qc_status qc_size_options(qc_comm_options *options, qc_protocol protocol, qc_op op,
                          const qc_call *call) {
    if (!options->window_bytes) options->window_bytes = QC_DEFAULT_WINDOW_BYTES;
    if (op == QC_BARRIER) return QC_OK;
    qc_plan plan;
    const qc_status status = qc_plan_types(&plan, op, call, options->ranks);
    if (status) return status;

    const size_t group = plan.sent.group;
    const size_t chunk = qc_round_up(qc_max(call->chunk_elements, 1), group);
    const size_t whole = qc_min(chunk, call->elements);
    const size_t sliced =
        qc_min(chunk, qc_round_up(qc_divide_up(call->elements, (size_t)options->ranks), group));
    const bool may_slice = op == QC_REDUCE_SCATTER ||
                           (op == QC_ALL_REDUCE && call->algorithm != QC_ALGORITHM_ONE_SHOT);
    const bool may_not_slice = !may_slice || (op == QC_ALL_REDUCE && !call->algorithm);
    size_t slot_bytes = qc_max(may_slice ? qc_plan_slot_bytes(&plan, options->ranks, sliced) : 0,
                               may_not_slice ? qc_plan_slot_bytes(&plan, 1, whole) : 0);
    if (protocol == QC_PROTOCOL_REFERENCE && op != QC_ALL_GATHER) {
        slot_bytes = whole * sizeof(float);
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

qc_caches qc_comm_caches(const qc_comm *comm) {
    return (qc_caches){comm->caches.l2_bytes, comm->caches.l3_bytes * (size_t)comm->l3_count};
}

bool qc_comm_memory_bound(const qc_comm *comm) {
    return comm->windows.bound;
}

void qc_comm_on_workers(qc_comm *comm, qc_task_fn *task, void *argument) {
    comm->parallel(comm->parallel_context, comm->windows.workers, task, argument);
}
