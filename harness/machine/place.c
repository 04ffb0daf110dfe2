/* Implements --place: assigns a CPU to each worker of each rank. */
#include <ctype.h>
#include <inttypes.h>
#include <qcoll/qcoll.h>
#include <stdlib.h>
#include <string.h>

#include "machine/describe.h"
#include "machine/layout/notation.h"

typedef enum place_kind { PLACE_POLICY, PLACE_LAYOUT, PLACE_LISTS } place_kind;

typedef struct place_rule {
    place_kind kind;
    union {
        const policy *policy;
        qc_layout layout;
        cpu_lists lists;
    };
} place_rule;

static bool parse_place(const char *place, place_rule *rule, problem *why) {
    rule->kind = PLACE_POLICY;
    rule->policy = policy_find(place);
    if (rule->policy) return true;
    if (!*place || isalpha((unsigned char)*place))
        return fail(why,
                    "'%.100s' is not numa, socket, l3, compact, spread, a layout such as "
                    "(2,8):(8,1), or CPU lists such as 0-7|8-15",
                    place);
    rule->kind = strpbrk(place, "(:") ? PLACE_LAYOUT : PLACE_LISTS;
    const bool parsed = rule->kind == PLACE_LAYOUT ? qc_layout_parse(place, &rule->layout, why)
                                                   : cpu_lists_parse(place, &rule->lists, why);
    return parsed || fail(why, "'%.100s': %s", place, why->text);
}

bool place_is_valid(const char *place, problem *why) {
    place_rule rule;
    return parse_place(place, &rule, why);
}

/* ---- Layouts ---- */

/* Finds the offset that a layout gives to a rank's worker. The layout's first mode (top-level part)
 * is indexed by the rank, and the rest by the worker: (2,8):(8,1) gives 8 * rank + worker. A layout
 * with only one mode is indexed by rank * workers + worker. */
static bool layout_position(const qc_layout *layout, const placement *plan, int rank, int worker,
                            uint64_t *position) {
    const uint64_t size = qc_layout_size(layout);
    uint64_t index = (uint64_t)rank * (uint64_t)plan->workers + (uint64_t)worker;
    if (qc_layout_modes(layout) > 1) {
        qc_layout rank_mode;
        qc_layout_mode(layout, 0, &rank_mode);
        const uint64_t ranks = qc_layout_size(&rank_mode);
        if ((uint64_t)rank >= ranks || (uint64_t)worker >= size / ranks) return false;
        index = (uint64_t)rank + (uint64_t)worker * ranks;
    }
    *position = qc_layout_eval(layout, index % size);
    return index < size;
}

/* Assigns CPUs by a layout. A worker at offset n gets the nth CPU in the order in which
 * `--place compact` uses them. */
static bool plan_layout(const machine *host, const qc_layout *layout, bool oversubscribe,
                        placement *plan, problem *why) {
    AUTO_FREE int *order = allocate((size_t)host->cpu_count, sizeof *order);
    policy_choose(host, policy_find("compact"), 1, host->cpu_count, order);
    for (int i = 0; i < plan->ranks * plan->workers; i++) {
        const int rank = i / plan->workers, worker = i % plan->workers;
        uint64_t position;
        if (!layout_position(layout, plan, rank, worker, &position))
            return fail(why, "the layout has no place for worker %d of rank %d", worker, rank);
        if (position >= (uint64_t)host->cpu_count && !oversubscribe)
            return fail(why,
                        "worker %d of rank %d is at index %" PRIu64
                        ", but only %d CPUs are allowed (--oversubscribe wraps round)",
                        worker, rank, position, host->cpu_count);
        plan->cpus[i] = order[position % (uint64_t)host->cpu_count];
    }
    return true;
}

/* ---- Policies ---- */

static bool plan_policy(const machine *host, const policy *p, bool oversubscribe, placement *plan,
                        problem *why) {
    const int threads = plan->ranks * plan->workers;
    if (threads <= host->cpu_count) {
        policy_choose(host, p, plan->ranks, plan->workers, plan->cpus);
        return true;
    }
    if (!oversubscribe)
        return fail(why,
                    "%d rank%s of %d worker%s would need %d CPUs, but only %d %s allowed (see "
                    "--oversubscribe)",
                    plan->ranks, plural(plan->ranks), plan->workers, plural(plan->workers), threads,
                    host->cpu_count, host->cpu_count == 1 ? "is" : "are");
    policy_choose(host, p, 1, host->cpu_count, plan->cpus);
    for (int i = host->cpu_count; i < threads; i++)
        plan->cpus[i] = plan->cpus[i - host->cpu_count];
    return true;
}

/* ---- CPU lists ---- */

static bool refuse_cpu(const machine *host, int cpu, problem *why) {
    AUTO_FREE char *allowed = machine_cpus_text(host, NULL, 0);
    return fail(why, "CPU %d is not among the allowed ones (%.400s)", cpu, allowed);
}

static bool plan_lists(const machine *host, const cpu_lists *lists, bool oversubscribe,
                       placement *plan, problem *why) {
    if (lists->count < plan->ranks && !oversubscribe)
        return fail(why, "%d ranks need %d CPU lists, with | between them", plan->ranks,
                    plan->ranks);
    for (int i = 0; i < plan->ranks * plan->workers; i++) {
        const int rank = i / plan->workers, *start = &lists->starts[rank % lists->count];
        const int length = start[1] - start[0];
        if (length < plan->workers && !oversubscribe)
            return fail(why,
                        "the list of rank %d is too short for %d workers (see "
                        "--oversubscribe)",
                        rank, plan->workers);
        plan->cpus[i] = lists->cpus[start[0] + i % plan->workers % length];
        if (!find_cpu(host, plan->cpus[i])) return refuse_cpu(host, plan->cpus[i], why);
    }
    return true;
}

/* ---- Planning by any kind of rule ---- */

/* Returns a CPU that the plan gives to two workers, or -1. */
static int shared_cpu(const placement *plan) {
    hwloc_bitmap_t used = hwloc_bitmap_alloc();
    int shared = -1;
    for (int i = 0; shared < 0 && i < plan->ranks * plan->workers; i++) {
        if (hwloc_bitmap_isset(used, (unsigned)plan->cpus[i])) shared = plan->cpus[i];
        hwloc_bitmap_set(used, (unsigned)plan->cpus[i]);
    }
    hwloc_bitmap_free(used);
    return shared;
}

static bool follow_rule(const machine *host, const place_rule *rule, bool oversubscribe,
                        placement *plan, problem *why) {
    switch (rule->kind) {
    case PLACE_POLICY: return plan_policy(host, rule->policy, oversubscribe, plan, why);
    case PLACE_LAYOUT: return plan_layout(host, &rule->layout, oversubscribe, plan, why);
    case PLACE_LISTS: return plan_lists(host, &rule->lists, oversubscribe, plan, why);
    }
    __builtin_unreachable();
}

bool placement_plan(const machine *host, const char *place, int ranks, int workers,
                    bool oversubscribe, placement *plan, problem *why) {
    *plan = (placement){.ranks = ranks, .workers = workers};
    if (ranks < 1 || ranks > QC_MAX_RANKS || workers < 1 || workers > QC_MAX_WORKERS)
        return fail(why, "a plan takes 1 to %d ranks of 1 to %d workers", QC_MAX_RANKS,
                    QC_MAX_WORKERS);
    place_rule rule;
    if (!parse_place(place, &rule, why)) return false;
    plan->cpus = allocate((size_t)ranks * (size_t)workers, sizeof *plan->cpus);
    if (follow_rule(host, &rule, oversubscribe, plan, why)) {
        const int shared = shared_cpu(plan);
        plan->oversubscribed = shared >= 0;
        if (shared < 0 || oversubscribe) return true;
        problem_set(why, "CPU %d is used twice (see --oversubscribe)", shared);
    }
    placement_free(plan);
    if (rule.kind != PLACE_POLICY) problem_set(why, "place %.100s: %s", place, why->text);
    return false;
}

int placement_cores(const machine *host, const placement *plan) {
    hwloc_bitmap_t cores = hwloc_bitmap_alloc();
    for (int i = 0; i < plan->ranks * plan->workers; i++)
        hwloc_bitmap_set(cores, (unsigned)find_cpu(host, plan->cpus[i])->core);
    const int count = hwloc_bitmap_weight(cores);
    hwloc_bitmap_free(cores);
    return count;
}

void placement_free(placement *plan) {
    free(plan->cpus);
    plan->cpus = NULL;
}

static bool starts_core(const machine *host, const cpu_info *cpu) {
    return cpu == host->cpus || cpu->core != cpu[-1].core;
}

machine_counts machine_count(const machine *host) {
    machine_counts counts = {.cores = host->core_count};
    FOR_EACH (cpu, host->cpus, host->cpu_count) {
        const bool is_first = cpu == host->cpus;
        counts.sockets += is_first || cpu->domain[DOMAIN_SOCKET] != cpu[-1].domain[DOMAIN_SOCKET];
        counts.nodes += is_first || cpu->domain[DOMAIN_NODE] != cpu[-1].domain[DOMAIN_NODE];
        counts.fast_cores += !cpu->grade;
        counts.socket_cores += counts.sockets == 1 && starts_core(host, cpu);
        counts.node_cores += counts.nodes == 1 && starts_core(host, cpu);
    }
    return counts;
}

static bool fits(const machine *host, const char *place, int ranks, int workers, cpu_unit unit) {
    placement plan;
    const bool fitting = placement_plan(host, place, ranks, workers, false, &plan, &(problem){0}) &&
                         (unit == ALL_CPUS || placement_cores(host, &plan) == ranks * workers);
    placement_free(&plan);
    return fitting;
}

int machine_most_workers(const machine *host, const char *place, int ranks, cpu_unit unit) {
    if (ranks < 1) return 0;
    const policy *p = policy_find(place);
    int most = p ? policy_all_workers(host, p, ranks) : host->cpu_count / ranks;
    if (most > QC_MAX_WORKERS) most = QC_MAX_WORKERS;
    if (p && unit == ALL_CPUS) return most;

    /* Use a binary search, since a placement that fits some number of workers also fits fewer. */
    int least = 0;
    while (least < most) {
        const int workers = most - (most - least) / 2;
        if (fits(host, place, ranks, workers, unit))
            least = workers;
        else
            most = workers - 1;
    }
    return least;
}
