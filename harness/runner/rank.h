/* A rank carries out tasks for the leader, the thread that runs the benchmark. A rank keeps its
 * memory and communicator between cases. */
#ifndef HARNESS_RUNNER_RANK_H
#define HARNESS_RUNNER_RANK_H

#include "runner/seal.h"
#include "runner/task.h"

/* A location holds the CPUs and the memory nodes that one rank uses in one case. */
typedef struct location {
    int cpus[QC_MAX_WORKERS];
    node_set nodes;
} location;

#define ALL_RANKS UINT64_MAX

/* Finds a rank's location, or fails if this machine cannot run the case. Bit r of `neighbours` is
 * set if rank r is on this machine and is allowed the same CPUs as `own_rank`. Those CPUs are
 * divided among the neighbours. */
bool location_find(const machine *host, const bench_case *c, int own_rank, uint64_t neighbours,
                   bool oversubscribe, location *found, problem *why);

/* These settings are the same for every rank and every case. */
typedef struct run_setup {
    const machine *host;
    const rank_files *files;
    uint64_t seed;
    bool oversubscribe;
    double timeout_seconds;
} run_setup;

typedef struct rank rank;

/* The facts and functions that depend on whether ranks are threads, child processes or MPI
 * processes. */
typedef struct rank_launch {
    uint64_t neighbours; /* Bit r is set if rank r shares this rank's machine and allowed CPUs. */
    /* Joins a communicator. Threads and child processes find each other by a name that includes
     * `serial`. MPI ignores `serial`. */
    qc_status (*create_comm)(void *context, uint64_t serial, qc_comm_options *options,
                             qc_comm **comm);
    /* Calls MPI's own collective, among the ranks of the latest create_comm(). */
    void (*call_mpi)(void *context, const operands *o, const qc_call *call);
    void *context;
    const int *host_of; /* each rank's host, or NULL if all ranks are on one host */
} rank_launch;

/* How a kernel's elements are divided among the workers, and how it is to prefetch and store. */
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
    bool filled; /* The rank's memory already holds the inputs of the case `c`. */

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
    /* The slice lengths that call.input_counts and call.output_counts point to. */
    rank_counts counts;
    qc_phases phases;
};

rank *rank_create(const run_setup *setup, rank_launch launch, int index);
void rank_do_task(rank *self, const rank_task *task, reply *answer);
void rank_destroy(rank *self);

/* ---- Parts of rank_do_task() that are in other files ---- */

/* Warms up and then times `task->calls` calls. `timing` must start as all zero. */
bool time_batch(rank *self, const rank_task *task, batch_times *timing, problem *why);

/* Tests the case's kernel on buffers between guard pages, with many lengths and with values such as
 * NaNs. Wrong outputs go into `self->wrong_in_trial`. Fails if the kernel crashes, accesses memory
 * outside its buffers or changes the floating-point mode. The process may then be corrupt. */
bool try_kernel(rank *self, problem *why);

#if defined(__x86_64__) || defined(__aarch64__)
enum { CAN_FLUSH_CACHE = true };
#else
enum { CAN_FLUSH_CACHE = false };
#endif

/* Puts the data in or out of the caches, as the `cache` axis asks. Call this only while no rank is
 * in a collective, since it may flush memory that peers read. */
void condition_cache(rank *self);

#endif
