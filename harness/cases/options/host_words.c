#include "cases/options/host_words.h"

#include <math.h>

int64_t host_word_find(axis which, const char *text) {
    static const struct {
        axis which;
        const char *name;
        int64_t value;
    } words[] = {
        {AXIS_RANKS, "sockets", WORD_SOCKETS},
        {AXIS_RANKS, "nodes", WORD_NODES},
        {AXIS_WORKERS, "cores", WORD_CORES},
        {AXIS_WORKERS, "all", WORD_ALL},
    };
    FOR_EACH (word, words, COUNT_OF(words))
        if (word->which == which && same_word(word->name, text)) return word->value;
    return 0;
}

/* Returns how many of the case's ranks run on this host, and so share its CPUs. */
static int ranks_on_host(const host_view *view, const bench_case *c) {
    if (view->ranks) return view->ranks;
    const int ranks = case_is_collective(c) ? c->ranks : 1;
    return c->launch == LAUNCH_MPI && view->mpi_hosts ? ranks_below(view->mpi_ranks, ranks) : ranks;
}

static int clamp_count(int count, int most) {
    return count < 1 ? 1 : count > most ? most : count;
}

static int count_ranks(const host_view *view, const bench_case *c, int64_t word) {
    const machine_counts counts = machine_count(view->host);
    const int hosts = case_is_collective(c) && view->mpi_hosts ? view->mpi_hosts : 1;
    return clamp_count(hosts * (word == WORD_NODES ? counts.nodes : counts.sockets), QC_MAX_RANKS);
}

/* Returns the workers per rank for `--workers cores` (one per physical core) or `--workers all`
 * (one per CPU). `cores` is capped so that the ranks together stay within the cgroup's CPU quota,
 * since more workers would be throttled. */
static int count_workers(const host_view *view, bench_case c, int64_t word) {
    case_normalize(&c);
    const int ranks = ranks_on_host(view, &c);
    int most =
        machine_most_workers(view->host, c.place, ranks, word == WORD_ALL ? ALL_CPUS : WHOLE_CORES);
    if (word == WORD_CORES && view->quota_cpus > 0)
        most = (int)fmin(most, view->quota_cpus / ranks);
    return clamp_count(most, QC_MAX_WORKERS);
}

int64_t host_word_count(const host_view *view, const bench_case *c, int64_t value) {
    if (!is_host_word(value)) return value;
    if (!view->host) return 1;
    return value >= WORD_CORES ? count_workers(view, *c, value) : count_ranks(view, c, value);
}

int64_t next_worker_count(const host_view *view, const bench_case *c, int64_t from, int64_t to) {
    if (!view->host) return to;
    const machine_counts counts = machine_count(view->host);
    const int ranks = ranks_on_host(view, c);
    const int stops[] = {counts.node_cores, counts.socket_cores, counts.fast_cores / ranks,
                         counts.cores / ranks};
    FOR_EACH (stop, stops, COUNT_OF(stops))
        if (from < *stop && *stop < to) to = *stop;
    return to;
}

bool case_fit_to_host(const host_view *view, bench_case *c) {
    if (!view->host) return true;
    if (case_is_collective(c) && c->ranks < 2) c->ranks = 2;
    c->workers = clamp_count(c->workers, count_workers(view, *c, WORD_CORES));
    case_normalize(c);
    /* Under MPI, leave --place and --memory alone. Two values that have the same effect on this
     * host may differ on the job's other hosts. */
    if (c->launch == LAUNCH_MPI) return true;

    placement plan;
    /* A case that has too few CPUs is kept, so that the user is told why it is skipped. */
    if (!placement_plan(view->host, c->place, ranks_on_host(view, c), c->workers, false, &plan,
                        &(problem){0}))
        return true;
    const char *policy = first_policy_giving(view->host, &plan);
    if (policy) snprintf(c->place, sizeof c->place, "%s", policy);
    const bool has_memory = simplify_memory(view->host, &plan, &c->memory);
    placement_free(&plan);
    return has_memory;
}
