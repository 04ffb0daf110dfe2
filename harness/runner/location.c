#include "runner/location.h"

#include <string.h>

#include "cases/operands.h"

bool location_find(const machine *host, const bench_case *c, int rank, uint64_t neighbours,
                   bool oversubscribe, location *found, problem *why) {
    if (!machine_is_described(host) && !qc_kernels_for(c->isa))
        return fail(why, "this CPU lacks %s", qc_isa_names[c->isa]);

    const int sharers = ranks_below(neighbours, operands_of(c).ranks);
    const int index = ranks_below(neighbours, rank);
    placement plan;
    if (!placement_plan(host, c->place, sharers, c->workers, oversubscribe, &plan, why))
        return false;
    const size_t workers = (size_t)c->workers;
    memcpy(found->cpus, plan.cpus + (size_t)index * workers, workers * sizeof *plan.cpus);
    const bool placed = placement_nodes(host, &plan, index, c->memory, &found->nodes, why);
    placement_free(&plan);
    return placed;
}
