/* The entry point of every collective: checks the call, plans it, and runs the workers. */
#include "collective/transport.h"
#include "transport/health.h"

static qc_status check_buffers(const qc_plan *plan) {
    const qc_call *call = &plan->call;
    if ((plan->input_bytes && !call->input) || (plan->output_bytes && !call->output))
        return qc_fail(QC_ERROR_ARGUMENT, "the input or the output is NULL");
    if (plan->scales_bytes && !call->scales)
        return qc_fail(QC_ERROR_ARGUMENT, "an input of codes needs scales");
    const qc_span output = {(uintptr_t)call->output, plan->output_bytes};
    if (qc_overlap(output, (qc_span){(uintptr_t)call->scales, plan->scales_bytes}) ||
        (qc_overlap(output, (qc_span){(uintptr_t)call->input, plan->input_bytes}) &&
         !qc_is_in_place(plan)))
        return qc_fail(QC_ERROR_ARGUMENT, "the output overlaps the input without being in place");
    return QC_OK;
}

/* The hand-over lays out the slots differently from the other algorithms. When the layout changes,
 * the ranks exchange empty messages, which prove that every peer has finished reading slots in the
 * old layout. */
static bool switch_slots(qc_worker *worker) {
    bool *shares_slots = &worker->comm->counts[worker->index].shares_slots;
    const qc_plan *plan = worker->plan;
    if (*shares_slots == plan->shares_slots || plan->is_short || !plan->partition.chunks)
        return true;
    *shares_slots = plan->shares_slots;
    return QC_FAULT(NO_SWITCH) || qc_handshake(worker);
}

static void run_worker(void *argument, int index) {
    qc_comm *comm = argument;
    qc_worker worker = {comm, comm->plan, comm->overrides.kernels, .index = index};
    if (comm->overrides.phases && index == 0) {
        worker.phases = comm->overrides.phases;
        worker.lap_ns = qc_now_ns();
    }
    if (switch_slots(&worker)) worker.plan->run(&worker);
    qc_announce(&worker);
}

static inline void run_workers(qc_comm *comm) {
    const int workers = comm->plan->tuning.active_workers;
    if (workers == 1)
        run_worker(comm, 0);
    else
        comm->parallel(comm->parallel_context, workers, run_worker, comm);
}

/* Returns the longest slice's length, and the total elements of all ranks' inputs, for a call with
 * unequal slices. Do not use it for an all-to-all, where a rank knows only its own slices'
 * lengths. */
static qc_spread known_spread(const qc_plan *plan) {
    const int ranks = plan->job.ranks;
    const size_t total =
        qc_extent(plan->op->scatters ? plan->routes.sends : plan->routes.receives, ranks);
    if (plan->op->scatters) return (qc_spread){plan->size / (size_t)ranks, total * (size_t)ranks};
    return (qc_spread){plan->size, total};
}

/* In an all-to-all with unequal slices, each rank first plans from its own counts. This exchanges
 * the counts, and plans again from the longest slice of any rank, so that all plans match. */
static bool agree_on_size(qc_comm *comm, qc_spread *spread) {
    const uint64_t away_ns = comm->plan->envelope.away_ns;
    if (!qc_trade_counts(comm, spread)) return false;
    if (QC_FAULT(OWN_LENGTH)) return true;
    const qc_status status = qc_plan_size(comm, spread->longest * (size_t)comm->ranks);
    if (status) qc_health_fail(&comm->windows, status);
    comm->plan->envelope.away_ns = away_ns;
    return !status;
}

static void run_call(qc_comm *comm) {
    qc_spread spread;
    if (comm->plan->trades_counts && !agree_on_size(comm, &spread)) return;
    const qc_plan *plan = comm->plan;
    if (plan->tally && plan->is_uneven)
        qc_record_spread(plan->tally, plan->trades_counts ? spread : known_spread(plan));
    run_workers(comm);
}

qc_status qc_collective(qc_comm *comm, qc_op op, const qc_call *call) {
    if (!comm) return qc_fail(QC_ERROR_ARGUMENT, "the qc_comm is NULL");
    if (!qc_health_is_good(&comm->windows)) return qc_health_failure(&comm->windows);
    qc_status status = qc_plan_call(comm, op, call);
    if (!status) status = check_buffers(comm->plan);
    if (status) return status;

    const qc_plan *plan = comm->plan;
    if (plan->is_direct)
        run_worker(comm, 0);
    else if (plan->tally && qc_record_count(plan->tally))
        qc_record_time(comm, run_call, qc_is_in_place(plan));
    else
        run_call(comm);
    comm->custom_calls += comm->plan->envelope.signature.is_custom;
    return qc_health_is_good(&comm->windows) ? QC_OK : qc_health_failure(&comm->windows);
}

qc_status qc_all_reduce(qc_comm *comm, const qc_call *call) {
    return qc_collective(comm, QC_ALL_REDUCE, call);
}

qc_status qc_reduce_scatter(qc_comm *comm, const qc_call *call) {
    return qc_collective(comm, QC_REDUCE_SCATTER, call);
}

qc_status qc_all_gather(qc_comm *comm, const qc_call *call) {
    return qc_collective(comm, QC_ALL_GATHER, call);
}

qc_status qc_broadcast(qc_comm *comm, const qc_call *call) {
    return qc_collective(comm, QC_BROADCAST, call);
}

qc_status qc_all_to_all(qc_comm *comm, const qc_call *call) {
    return qc_collective(comm, QC_ALL_TO_ALL, call);
}

qc_status qc_barrier(qc_comm *comm) {
    return qc_collective(comm, QC_BARRIER, NULL);
}
