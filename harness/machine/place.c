/* --place: from (rank, worker) to a CPU. */
#include <stdlib.h>
#include <string.h>

#include "machine/number_list.h"
#include "machine/policy.h"

bool place_is_valid(const char *place, problem *why) {
    cpu_lists lists;
    return policy_find(place) != POLICY_NONE || cpu_lists_parse(place, &lists, why);
}

int machine_all_workers(const machine *host, const char *place, int ranks) {
    const policy which = policy_find(place);
    if (which != POLICY_NONE) return policy_all_workers(host, which, ranks);
    cpu_lists lists;
    problem why;
    if (!cpu_lists_parse(place, &lists, &why) || lists.count < ranks) return 0;
    int workers = QC_MAX_CPUS;
    for (int rank = 0; rank < ranks; rank++)
        if (lists.starts[rank + 1] - lists.starts[rank] < workers)
            workers = lists.starts[rank + 1] - lists.starts[rank];
    return workers;
}

static bool choose(const machine *host, const char *place, placement *plan, problem *why) {
    const policy which = policy_find(place);
    const int count = plan->ranks * plan->workers;
    if (which != POLICY_NONE) {
        if (count <= host->cpu_count)
            policy_choose(host, which, plan->ranks, plan->workers, plan->cpus);
        else
            policy_choose(host, which, 1, host->cpu_count, plan->cpus);
        for (int i = host->cpu_count; i < count; i++)
            plan->cpus[i] = plan->cpus[i - host->cpu_count];
        return true;
    }
    cpu_lists lists;
    if (!cpu_lists_parse(place, &lists, why)) return false;
    for (int i = 0; i < count; i++) {
        const int *list = &lists.starts[i / plan->workers % lists.count];
        plan->cpus[i] = lists.cpus[list[0] + i % plan->workers % (list[1] - list[0])];
        if (!find_cpu(host, plan->cpus[i]))
            return fail(why, "place %s: CPU %d is not allowed", place, plan->cpus[i]);
    }
    return true;
}

bool placement_plan(const machine *host, const char *place, int ranks, int workers,
                    bool oversubscribe, placement *plan, problem *why) {
    *plan = (placement){.ranks = ranks, .workers = workers};
    plan->cpus = allocate((size_t)ranks * (size_t)workers, sizeof *plan->cpus);
    bool planned = choose(host, place, plan, why);
    for (int i = 0; planned && i < ranks * workers; i++)
        for (int j = 0; j < i && !plan->oversubscribed; j++)
            plan->oversubscribed = plan->cpus[i] == plan->cpus[j];
    if (planned && plan->oversubscribed && !oversubscribe)
        planned = fail(why, "there are not %d CPUs for it (see --oversubscribe)", ranks * workers);
    if (!planned) placement_free(plan);
    return planned;
}

void placement_free(placement *plan) {
    free(plan->cpus);
    plan->cpus = NULL;
}
