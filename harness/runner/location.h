/* The cores and memory nodes of one rank in one case. */
#ifndef HARNESS_RUNNER_LOCATION_H
#define HARNESS_RUNNER_LOCATION_H

#include "cases/case.h"
#include "machine/machine.h"

#define ALL_RANKS UINT64_MAX

typedef struct location {
    int cpus[QC_MAX_WORKERS];
    node_set nodes;
} location;

/* Bit r of `neighbours` is set if rank r is on this machine and allowed the same CPUs: those ranks
 * divide them. False, with the reason, if this machine cannot run the case. */
bool location_find(const machine *host, const bench_case *c, int rank, uint64_t neighbours,
                   bool oversubscribe, location *found, problem *why);

/* The bits of `set` below `rank`, counted. */
static inline int ranks_below(uint64_t set, int rank) {
    return __builtin_popcountll(rank < 64 ? set & ((UINT64_C(1) << rank) - 1) : set);
}

#endif
