#include "cases/communicator.h"

#include "cases/baselines/reference.h"

const qc_custom_algorithm *qc_protocol_algorithm(qc_protocol protocol) {
    return protocol == QC_PROTOCOL_REFERENCE ? &qc_reference : NULL;
}

qc_status qc_resolve(qc_comm *comm, qc_op op, const qc_call *call, qc_resolved *resolved) {
    const qc_status status = qc_plan_call(comm, op, call);
    if (status) return status;
    const qc_plan *plan = comm->plan;
    *resolved = (qc_resolved){
        .tuning = plan->tuning,
        .isa = comm->kernels->isa,
        .from_profile = plan->from_profile,
        .imbalance = qc_imbalance(&plan->partition, plan->envelope.signature.active_workers),
    };
    return QC_OK;
}

/* Returns the bytes that a slot needs for the call, whichever algorithm is chosen for it. */
static size_t slot_bytes_of(const qc_plan *types) {
    const qc_call *call = &types->call;
    const qc_job *job = &types->job;
    /* If the call names an algorithm that can run it, size the slot for that algorithm. Otherwise
     * allow for every algorithm. A weighted sum (QC_REDUCE_PREMUL_SUM) always counts as naming
     * none, since the hand-over cannot run it. */
    const bool is_named = qc_algorithm_runs(call->algorithm, job->op, job->ranks) &&
                          call->reduction != QC_REDUCE_PREMUL_SUM;
    size_t bytes = 0;
    for (qc_algorithm each = 0; each <= QC_ALGORITHM_PER_HOST; each++) {
        const bool may_get = each == QC_ALGORITHM_PER_HOST ? types->sums_per_host
                                                           : !is_named || each == call->algorithm;
        if (!may_get || !qc_algorithm_runs(each, job->op, job->ranks)) continue;
        qc_plan plan = *types;
        qc_plan_algorithm(&plan, each);
        const size_t chunk = qc_round_up(qc_max(call->chunk_elements, 1), plan.sent.group);
        const size_t slice =
            qc_round_up(qc_divide_up(call->elements, (size_t)job->ranks), qc_slice_unit(&plan));
        const size_t elements = qc_min(chunk, plan.slices > 1 ? slice : call->elements);
        bytes = qc_max(bytes, plan.algorithm->slot_bytes(&plan, elements));
    }
    return bytes;
}

qc_status qc_size_options(qc_comm_options *options, qc_protocol protocol, qc_op op,
                          const qc_call *call) {
    if (!options->window_bytes) options->window_bytes = QC_DEFAULT_WINDOW_BYTES;
    if (!qc_has_data(op)) return QC_OK;
    qc_plan plan;
    const qc_status status = qc_plan_types(&plan, op, call, (qc_seat){0, options->ranks}, 1);
    if (status) return status;

    size_t slot_bytes = slot_bytes_of(&plan);
    if (protocol == QC_PROTOCOL_REFERENCE && qc_reference.ops & QC_OP_BIT(op)) {
        const size_t chunk = qc_round_up(qc_max(call->chunk_elements, 1), plan.sent.group);
        slot_bytes = qc_reference_slot_bytes(qc_min(chunk, call->elements));
        options->buffer_bytes = qc_max(options->buffer_bytes, qc_reference_buffer_bytes(&plan));
    }
    options->window_bytes =
        qc_max(options->window_bytes, qc_round_up(qc_ring_bytes(slot_bytes), QC_RING_UNIT_BYTES));
    return QC_OK;
}

void qc_comm_on_workers(qc_comm *comm, qc_task_fn *task, void *argument) {
    comm->parallel(comm->parallel_context, comm->windows.workers, task, argument);
}
