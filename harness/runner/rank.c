#include "runner/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cases/user_kernels.h"
#include "runner/call.h"

rank *rank_create(const run_setup *setup, rank_launch launch, int index) {
    rank *self = allocate(1, sizeof *self);
    self->setup = setup;
    self->launch = launch;
    self->index = index;
    self->values = (inputs){.seed = setup->seed, .files = setup->files};
    return self;
}

static void leave_comm(rank *self) {
    qc_comm_destroy(self->comm);
    self->comm = NULL;
}

static void free_arena(rank *self) {
    node_buffer_free(&self->arena);
    self->filled = false;
}

static bool release(rank *self) {
    leave_comm(self);
    free_arena(self);
    inputs_free(&self->values);
    return true;
}

void rank_destroy(rank *self) {
    release(self);
    free(self);
}

bool location_find(const machine *host, const bench_case *c, int own_rank, uint64_t neighbours,
                   bool oversubscribe, location *found, problem *why) {
    if (!machine_is_described(host) && !qc_kernels_for(c->isa))
        return fail(why, "this CPU lacks %s", qc_isa_names[c->isa]);

    const int sharers = ranks_below(neighbours, operands_of(c).ranks);
    const int index = ranks_below(neighbours, own_rank);
    placement plan;
    if (!placement_plan(host, c->place, sharers, c->workers, oversubscribe, &plan, why))
        return false;
    const size_t workers = (size_t)c->workers;
    memcpy(found->cpus, plan.cpus + (size_t)index * workers, workers * sizeof *plan.cpus);
    const bool placed = placement_nodes(host, &plan, index, c->memory, &found->nodes, why);
    placement_free(&plan);
    return placed;
}

static bool locate_rank(const rank *self, const bench_case *c, location *found, problem *why) {
    return location_find(self->setup->host, c, self->index, self->launch.neighbours,
                         self->setup->oversubscribe, found, why);
}

static bool fit_arena(rank *self, const bench_case *c, problem *why) {
    const size_t bytes = arena_bytes(c);
    const node_set *nodes = &self->where.nodes;
    if (bytes <= self->arena.bytes && c->huge_pages == self->arena_is_huge &&
        same_nodes(nodes, &self->arena_nodes))
        return true;

    free_arena(self);
    if (!node_buffer_allocate(&self->arena, bytes, nodes, c->huge_pages, why)) return false;
    self->arena_nodes = *nodes;
    self->arena_is_huge = c->huge_pages;
    self->huge_page_share = huge_page_share(self->arena.start);
    return true;
}

/* Says whether the rank's memory already holds the inputs of `next`, each in the right place. */
static bool has_inputs_of(const rank *self, const bench_case *next) {
    const operands *a = &self->o, b = operands_of(next);
    return self->filled && !next->zero_copy && !next->skew && !self->c.skew &&
           self->c.values == next->values && self->c.misalign == next->misalign &&
           a->input == b.input && a->group == b.group && a->mx_rule == b.mx_rule &&
           a->elements == b.elements && inputs_per_rank(a) == inputs_per_rank(&b);
}

static bool load(rank *self, const rank_task *task, problem *why) {
    const bench_case *c = &task->c;
    if (self->comm_serial != task->comm_serial) leave_comm(self);
    if (!locate_rank(self, c, &self->where, why)) return false;
    /* Pin the thread before allocating. Even if binding memory to a NUMA node is denied, pages land
     * on the node of the thread that first writes them. */
    machine_pin(self->setup->host, self->where.cpus[0]);
    if (!fit_arena(self, c, why)) return false;
    self->filled = has_inputs_of(self, c);
    self->c = *c;
    self->o = operands_of(c);
    self->o.host_of = self->launch.host_of;
    inputs_select(&self->values, c->values);
    self->wrong_in_trial.count = 0;
    const impl_info *impl = &impls[c->impl];
    self->kernels = impl->kernels ? impl->kernels(qc_kernels_for(c->isa)->isa) : NULL;
    self->apply = impl->prepare(c, why);
    return self->apply != NULL;
}

static bool create_comm(rank *self, const rank_task *task, problem *why) {
    const bench_case *c = &self->c;
    qc_comm_options options;
    if (!comm_options_of(c, &options, why)) return false;
    options.rank = self->index;
    options.timeout_ms = (uint32_t)ceil(self->setup->timeout_seconds * 1000);
    options.cpus = self->where.cpus;
    options.memory_nodes = self->where.nodes.count ? self->where.nodes.nodes : NULL;
    options.memory_node_count = self->where.nodes.count;
    options.profile = task->profile;
    options.placement = c->place;

    /* Unpin this thread first. A worker that cannot be pinned inherits this thread's affinity, and
     * would otherwise share its single CPU. */
    machine_unpin(self->setup->host);
    self->comm_serial = task->comm_serial;
    const rank_launch *launch = &self->launch;
    return launch->create_comm(launch->context, task->comm_serial, &options, &self->comm) ==
               QC_OK ||
           fail(why, "%s", qc_last_error());
}

static bool join(rank *self, const rank_task *task, problem *why) {
    if (!self->comm && !create_comm(self, task, why)) return false;
    self->at =
        buffers_lay_out(&self->c, self->index, self->arena.start, qc_comm_buffer(self->comm));
    self->filled &= !self->c.in_place;
    if (self->c.in_place) return true; /* time_batch() writes the input of in-place calls */
    for (int i = 0; !self->filled && i < inputs_per_rank(&self->o); i++)
        inputs_fill(&self->values, &self->o, self->index + i, self->at.inputs[i]);
    self->filled = !self->c.zero_copy;
    if (task->verify) poison_output(&self->o, self->at.output_buffer, GUARD_BYTES);
    if (task->verify && !case_is_collective(&self->c))
        seal_make(&self->seal, &self->at, &self->o, self->arena.start);
    return true;
}

typedef struct cpu_query {
    const machine *host;
    int *cpus;
} cpu_query;

static void note_cpu(void *argument, int worker) {
    const cpu_query *asked = argument;
    asked->cpus[worker] = machine_current_cpu(asked->host);
}

static void read_back_placement(rank *self, inspection *found) {
    qc_comm_on_workers(self->comm, note_cpu, &(cpu_query){self->setup->host, found->cpus});
    const qc_windows *windows = &self->comm->windows;
    add_nodes_of_memory(self->arena.start, arena_bytes(&self->c), &found->nodes);
    add_nodes_of_memory(qc_window(windows, windows->rank), windows->used_bytes, &found->nodes);
    found->unbound = self->where.nodes.count && !(self->arena.bound && windows->bound);
    found->huge_page_share = self->huge_page_share;
}

static void verify(const rank *self, output_check *found) {
    const operands *o = &self->o;
    const impl_info *impl = &impls[self->c.impl];
    const bool rounds = qc_types[self->c.out].fraction_bits && !qc_selects(o->reduction);
    const tolerance allowed = {impl->is_mpi && o->op->sums && rounds, impl->tolerance_ulps};
    found->wrong = verify_output(&self->values, o, self->index, self->at.output, allowed);
    /* If try_kernel() found a wrong element before the timing, report that one: it tries short
     * calls first, so its example is simpler. */
    if (self->wrong_in_trial.count) found->wrong.first = self->wrong_in_trial.first;
    if (!found->wrong.count) found->wrong.count = self->wrong_in_trial.count;
    if (has_accuracy(o) && (self->index == 0 || scatters(o)))
        tally_errors(&self->values, o, self->index, self->at.output, &found->error,
                     &found->bf16_error);
}

static bool inspect(rank *self, const rank_task *task, inspection *found, problem *why) {
    if (task->verify && !case_is_collective(&self->c) && !seal_holds(&self->seal, why))
        return fail(why, "in the timed calls, %s", why->text);
    if (!call_resolve(self, &found->resolved, why)) return false;
    read_back_placement(self, found);
    if (task->verify) verify(self, &found->verified);
    snprintf(found->warnings, sizeof found->warnings, "%s", qc_comm_warnings(self->comm));
    return true;
}

static bool carry_out(rank *self, const rank_task *task, reply *answer, problem *why) {
    switch (task->kind) {
    case TASK_CHECK: return locate_rank(self, &task->c, &(location){0}, why);
    case TASK_DESCRIBE: return user_kernel_read_params(task->c.impl, &answer->params, why);
    case TASK_ASK: answer->accepted = kernel_accepts_case(&task->c); return true;
    case TASK_TRY: return try_kernel(self, why);
    case TASK_LOAD: return load(self, task, why);
    case TASK_JOIN: return join(self, task, why);
    case TASK_INSPECT: return inspect(self, task, &answer->found, why);
    case TASK_RELEASE:
    case TASK_QUIT: return release(self);
    case TASK_TIME:
    case TASK_SINGLES:
    case TASK_PHASES:
    case TASK_COUNTERS: break;
    }
    return time_batch(self, task, &answer->timing, why);
}

void rank_do_task(rank *self, const rank_task *task, reply *answer) {
    problem why;
    memset(answer, 0, sizeof *answer);
    answer->done = carry_out(self, task, answer, &why);
    if (!answer->done) answer->why = why;
}
