#include "runner/call.h"

#include "tuning/rule.h"

static void run_share(void *argument, int worker) {
    const rank *self = argument;
    const kernel_plan *plan = &self->plan;
    if (worker >= plan->workers) return;
    const qc_span chunks = qc_worker_chunks(&plan->chunks, worker);
    for (size_t i = 0; i < chunks.count; i++) {
        const qc_span span = qc_chunk_elements(&plan->chunks, 0, chunks.first + i);
        call_on_chunk(self, &self->o, &self->at, span, plan->hints);
    }
    if (plan->hints & QC_HINT_STREAM) qc_stream_fence();
}

static bool call_kernel(rank *self) {
    if (self->plan.workers == 1)
        run_share(self, 0);
    else
        qc_comm_on_workers(self->comm, run_share, self);
    return true;
}

static bool call_collective(rank *self) {
    return qc_collective(self->comm, case_collective(&self->c), &self->call) == QC_OK;
}

static bool call_mpi(rank *self) {
    self->launch.call_mpi(self->launch.context, &self->o, &self->call);
    return true;
}

/* Unless the case asks for a chunk size, each worker's whole share is one chunk. */
static size_t kernel_chunk(const bench_case *c) {
    const size_t workers = (size_t)(c->active_workers ? c->active_workers : c->workers);
    const size_t asked = asked_chunk(c), even = qc_divide_up(qc_max(c->elements, 1), workers);
    return qc_round_up(asked ? asked : even, qc_format_group(c->format));
}

call_lengths kernel_call_lengths(const bench_case *c) {
    const size_t usual = qc_min(kernel_chunk(c), c->elements);
    return (call_lengths){usual, usual ? (c->elements - 1) % usual + 1 : 0};
}

bool kernel_accepts_case(const bench_case *c) {
    const call_lengths lengths = kernel_call_lengths(c);
    return impls[c->impl].accepts(c, lengths.usual) && impls[c->impl].accepts(c, lengths.last);
}

/* Fills in the settings that the case leaves at `auto`, if the tuning profile covers the case. */
static void follow_profile(const rank *self, kernel_plan *plan) {
    const qc_kernel_job job = kernel_job_of(&self->c);
    const qc_tuning *tuned = qc_profile_find_kernel(self->comm->profile, &job, self->o.elements);
    plan->from_profile = tuned;
    if (!tuned) return;
    qc_blocking *sizes = &plan->blocking;
    if (!plan->store) plan->store = tuned->store;
    if (!sizes->prefetch_bytes) sizes->prefetch_bytes = tuned->blocking.prefetch_bytes;
    if (!sizes->block_elements) sizes->block_elements = tuned->blocking.block_elements;
}

static kernel_plan plan_kernel(const rank *self, int stores) {
    const bench_case *c = &self->c;
    const operands *o = &self->o;
    const qc_caches caches = qc_comm_caches(self->comm);
    const size_t workers = (size_t)(c->active_workers ? c->active_workers : c->workers);
    const size_t chunk = kernel_chunk(c);
    kernel_plan plan = {
        .workers = (int)qc_min(workers, qc_divide_up(qc_max(o->elements, 1), chunk)),
        .store = c->store,
        .blocking = c->blocking,
    };
    if (impls[c->impl].is_library) follow_profile(self, &plan);
    if (!plan.store) plan.store = qc_auto_store(&caches, touched_bytes(o));
    plan.chunks = qc_partition_make(o->elements, 1, o->group, chunk, plan.workers);
    const qc_kernel_job job = kernel_job_of(c);
    plan.hints = qc_kernel_hints(&job, qc_output_hints(&caches, plan.store, touched_bytes(o)) |
                                           qc_blocking_hints(plan.blocking));
    if (stores != USUAL_STORES) {
        plan.hints = (unsigned)stores;
        plan.store = plan.hints & QC_HINT_STREAM ? QC_STORE_STREAM : QC_STORE_CACHED;
    }
    return plan;
}

call_fn *call_prepare(rank *self, int stores, bool time_phases) {
    const bench_case *c = &self->c;
    qc_comm_override(self->comm, (qc_overrides){qc_protocol_algorithm(protocol_of(c)),
                                                self->kernels, time_phases ? &self->phases : NULL});
    if (!case_is_collective(c)) {
        self->plan = plan_kernel(self, stores);
        return call_kernel;
    }
    self->call = call_of_rank(&self->o, call_of(c), self->index, &self->counts);
    self->call.input = self->at.inputs[0].data;
    self->call.scales = is_quantized(self->o.input) ? self->at.inputs[0].scales : NULL;
    self->call.output = self->at.output.data;
    if (stores != USUAL_STORES) self->call.store = (qc_store)stores;
    return impls[c->impl].is_mpi ? call_mpi : call_collective;
}

static qc_resolved resolve_kernel(const rank *self) {
    const kernel_plan *plan = &self->plan;
    return (qc_resolved){
        .tuning = {.chunk_elements = plan->chunks.chunk_elements,
                   .active_workers = plan->workers,
                   .store = impls[self->c.impl].ignores_hints ? QC_STORE_AUTO : plan->store,
                   .blocking = plan->blocking},
        .from_profile = plan->from_profile,
        .isa = self->kernels ? self->kernels->isa : QC_ISA_AUTO,
        .imbalance = qc_imbalance(&plan->chunks, plan->workers),
    };
}

bool call_resolve(rank *self, qc_resolved *resolved, problem *why) {
    const bench_case *c = &self->c;
    *resolved = case_is_collective(c) ? (qc_resolved){0} : resolve_kernel(self);
    if (!case_uses_windows(c) || !case_has_data(c)) return true;
    return qc_resolve(self->comm, case_collective(c), &self->call, resolved) == QC_OK ||
           fail(why, "%s", qc_last_error());
}
