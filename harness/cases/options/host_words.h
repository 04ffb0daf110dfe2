/* The words in a list that follow the host, as in `--ranks nodes` and `--workers 1..cores`. */
#ifndef HARNESS_CASES_OPTIONS_HOST_WORDS_H
#define HARNESS_CASES_OPTIONS_HOST_WORDS_H

#include "cases/case.h"

/* These stand for the words until a host is known. They are above every count, and in the order of
 * what they stand for, so that a range such as `cores..all` rises. For a kernel's parameter, `all`
 * means every declared value. */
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
    int ranks;           /* If this is not 0, so many ranks share the host in every case. */
    int mpi_hosts;       /* An MPI job spans this many hosts, which are taken to be alike. */
    double quota_cpus;   /* A cgroup gives the time of this many CPUs. 0 means no limit. */
    uint64_t mpi_ranks;  /* Bit r is set if rank r of an MPI job shares this host's CPUs. */
} host_view;

/* Returns the count that a word stands for, which is at least 1. Other values are returned as they
 * are. The words for workers depend on the case's ranks and place. */
int64_t host_word_count(const host_view *view, const bench_case *c, int64_t value);

/* Returns the worker count after `from` in a range such as `1..cores`. That is `to`, unless a count
 * in between gives each rank a whole node or socket, or uses every fast core, or every core. */
int64_t next_worker_count(const host_view *view, const bench_case *c, int64_t from, int64_t to);

/* Changes a normalized case as --fit-host asks: a collective gets at least two ranks, a rank no
 * more workers than cores, and a place or memory the name of the first that is the same on this
 * host. Returns false if the host has no such memory. */
bool case_fit_to_host(const host_view *view, bench_case *c);

#endif
