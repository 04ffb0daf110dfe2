/* One rank: it does tasks, and keeps its memory and its communicator from one case to the next. */
#ifndef HARNESS_RUNNER_RANK_H
#define HARNESS_RUNNER_RANK_H

#include "runner/seal.h"
#include "runner/task.h"

/* The cores and memory nodes of one rank in one case. */
typedef struct location {
    int cpus[QC_MAX_WORKERS];
    node_set nodes;
} location;

#define ALL_RANKS UINT64_MAX

/* Bit r of `neighbours` is set if rank r is on this machine and allowed the same CPUs: those ranks
 * divide them. False, with the reason, if this machine cannot run the case. */
bool location_find(const machine *host, const bench_case *c, int own_rank, uint64_t neighbours,
                   bool oversubscribe, location *found, problem *why);

/* The bits of `set` below `rank`, counted. */
static inline int ranks_below(uint64_t set, int rank) {
    return __builtin_popcountll(rank < 64 ? set & ((UINT64_C(1) << rank) - 1) : set);
}

/* What is the same for every rank and case. */
typedef struct run_setup {
    const machine *host;
    const rank_files *files;
    uint64_t seed;
    bool oversubscribe;
    double timeout_seconds;
} run_setup;

typedef struct rank rank;

/* What a rank needs from the way that it was launched. */
typedef struct rank_launch {
    uint64_t neighbours; /* as for location_find() */
    /* The options lack only a name. */
    qc_status (*create_comm)(void *context, uint64_t serial, qc_comm_options *options,
                             qc_comm **comm);
    /* The MPI baseline's call, among the ranks of the last communicator. */
    void (*call_mpi)(void *context, const operands *o, const void *input, void *output);
    void *context;
    const int *host_of; /* the launcher's; NULL if all ranks share a host */
} rank_launch;

/* A kernel's work, cut up for its workers. */
typedef struct kernel_plan {
    qc_partition chunks;
    int workers;
    qc_store store;
    qc_blocking blocking;
    unsigned hints;
    bool from_profile;
} kernel_plan;

struct rank {
    const run_setup *setup;
    rank_launch launch;
    int index;
    inputs values;

    location where;
    node_buffer arena;
    node_set arena_nodes;
    bool arena_is_huge;
    double huge_page_share;
    bool filled; /* the arena holds the inputs of `c` */

    qc_comm *comm;
    uint64_t comm_serial;

    bench_case c;
    operands o;
    buffers at;
    const qc_kernels *kernels;
    apply_fn *apply;
    kernel_plan plan;
    seal seal;
    wrong_elements wrong_in_trial;
    qc_call call;
    qc_phases phases;
};

rank *rank_create(const run_setup *setup, rank_launch launch, int index);
void rank_do_task(rank *self, const rank_task *task, reply *answer);
void rank_destroy(rank *self);

#endif
