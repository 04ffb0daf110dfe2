/* Resolves the axis values whose number depends on the host, here called words. For --ranks,
 * `sockets` and `nodes` mean one rank per socket or NUMA node. For --workers, `cores` and `all`
 * mean one worker per physical core or per CPU. */
#ifndef HARNESS_CASES_OPTIONS_HOST_WORDS_H
#define HARNESS_CASES_OPTIONS_HOST_WORDS_H

#include "cases/case.h"

/* Placeholders for the words until the host is known. They exceed any real count, and are ordered
 * by size, so that `1..cores` and `cores..all` are rising ranges. WORD_ALL also serves for
 * `--param NAME=all`, which means every value that the kernel declares. */
#define WORD_ALL INT64_MAX
#define WORD_CORES (WORD_ALL - 1)
#define WORD_NODES (WORD_ALL - 2)
#define WORD_SOCKETS (WORD_ALL - 3)

static inline bool is_host_word(int64_t value) {
    return value >= WORD_SOCKETS;
}

/* Returns the WORD_ value that `text` names on this axis, or 0 if it names none. */
int64_t host_word_find(axis which, const char *text);

/* A host, and which ranks of a case run on it. */
typedef struct host_view {
    const machine *host; /* If this is NULL, every word means 1. */
    /* If nonzero, the number of ranks on this host. It is used in place of the case's `ranks`. */
    int ranks;
    int mpi_hosts;      /* The number of hosts in an MPI job, assumed alike, or 0 without MPI. */
    double quota_cpus;  /* The cgroup's CPU quota, in CPUs, or 0 if there is none. */
    uint64_t mpi_ranks; /* Bit r is set if rank r of an MPI job shares this host's CPUs. */
} host_view;

/* Returns the number, at least 1, that a WORD_ value stands for on this host. Any other value is
 * returned unchanged. WORD_CORES and WORD_ALL depend on the case's --ranks and --place. */
int64_t host_word_count(const host_view *view, const bench_case *c, int64_t value);

/* Returns the worker count that follows `from` in a range such as `1..cores`. Normally that is
 * `to`, the next doubling. But the range also includes the counts at which one rank fills a NUMA
 * node or a socket, or all ranks together fill a hybrid CPU's fastest cores or all cores. With 12
 * cores per node, for example, 8 is followed by 12 and then 16. */
int64_t next_worker_count(const host_view *view, const bench_case *c, int64_t from, int64_t to);

/* Adapts a case to this host, for --fit-host. Call case_normalize() first. A collective gets at
 * least two ranks, and each rank gets at most one worker per core. Values of --place or --memory
 * that have the same effect on this host are given the same name, so that duplicate cases can be
 * dropped. Returns false if the case's --memory is impossible on this host. */
bool case_fit_to_host(const host_view *view, bench_case *c);

#endif
