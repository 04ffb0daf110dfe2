/* Makes up the time of a call. Each setting that is not the planted one costs a factor. */
#include "made_up.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cases/operands.h"
#include "machine/topology.h"
#include "platform/random.h"

#define PICK(random, choices) (choices)[qc_random_below(random, COUNT_OF(choices))]

planted planted_on(const machine *host) {
    static const int workers[] = {4, 8, 16};
    static const size_t chunks[] = {4 << 10, 16 << 10};
    static const char *const places[] = {"numa", "compact"}, *const memories[] = {"local",
                                                                                  "interleave"};
    uint64_t random = (uint64_t)made_up_setting("MADE_UP_SEED", 1);
    planted best;
    best.workers = PICK(&random, workers);
    best.chunk_elements = PICK(&random, chunks);
    best.place = PICK(&random, places);
    best.memory = PICK(&random, memories);
    best.huge_pages = qc_random_below(&random, 2);
    while (best.workers > 1 && 2 * best.workers > host->core_count)
        best.workers /= 2;
    /* With one node, all places and memories are the same. */
    if (host->node_count == 1) best.place = places[0], best.memory = memories[0];
    return best;
}

static double placement_factor(const machine *host, const bench_case *c, const planted *best) {
    const double pages = c->huge_pages == best->huge_pages ? 1 : 1.2;
    if (host->node_count == 1) return pages;
    AUTO_FREE char *memory = case_axis_text(c, AXIS_MEMORY);
    const double place = !strcmp(c->place, best->place) ? 1
                         : strcmp(c->place, "spread")   ? 1.3
                                                        : 1.8;
    return pages * place *
           (!strcmp(memory, best->memory) ? 1
            : c->memory == MEMORY_REMOTE  ? 2.1
                                          : 1.25);
}

/* A chunk costs more for each doubling that it is away from the best. */
static double chunk_factor(const bench_case *c, size_t chunk_elements, const planted *best) {
    if (!chunk_elements || !c->elements || !case_is_collective(c)) return 1;
    const double all = (double)c->elements;
    return 1 + 0.2 * fabs(log2(fmin((double)chunk_elements, all) /
                               fmin((double)best->chunk_elements, all)));
}

static double impl_factor(const bench_case *c) {
    switch (c->impl) {
    case IMPL_ROOFLINE: return 0.8;
    case IMPL_REFERENCE: return 2.4;
    case IMPL_PLAIN: return 3.5;
    default: break;
    }
    /* A user's kernel is fastest with each of its parameters at 4. */
    double factor = 1;
    FOR_EACH (value, c->params, MAX_PARAMS)
        if (*value > 0) factor *= 1 + 0.15 * fabs(log2((double)*value / 4));
    return factor;
}

double made_up_seconds(const machine *host, const bench_case *c, const qc_tuning *ran) {
    const double core_bytes_per_second = 20e9, meeting_seconds = 2e-7, waking_seconds = 1e-8;
    const planted best = planted_on(host);
    const operands o = operands_of(c);
    const int workers = ran->active_workers ? ran->active_workers : c->workers;
    const double bytes =
        (double)touched_bytes(&o) + (case_sends_data(c) ? sent_bytes(c, QC_ALGORITHM_TWO_SHOT) : 0);
    const double work_seconds = bytes / core_bytes_per_second / fmin(workers, best.workers) *
                                chunk_factor(c, ran->chunk_elements, &best);
    return (meeting_seconds * o.ranks + waking_seconds * workers + work_seconds) *
               placement_factor(host, c, &best) * impl_factor(c) *
               made_up_setting("MADE_UP_SLOWER", 1) +
           c->late_us * 1e-6;
}
