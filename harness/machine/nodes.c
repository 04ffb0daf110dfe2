/* --memory: which nodes a rank's memory goes on. */
#include <stdlib.h>

#include "cases/case.h"
#include "machine/number_list.h"
#include "machine/topology.h"

/* By index into machine.nodes. */
typedef struct node_marks {
    bool at[MACHINE_MAX_NODES];
} node_marks;

static int compare_ints(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void list_marked(const machine *host, const node_marks *marks, node_set *nodes) {
    nodes->count = 0;
    for (int node = 0; node < host->node_count; node++)
        if (marks->at[node]) nodes->nodes[nodes->count++] = host->nodes[node].number;
    qsort(nodes->nodes, (size_t)nodes->count, sizeof(int), compare_ints);
}

/* Nodes without CPUs are another kind of memory, such as CXL, which only a number asks for. */
static bool is_ordinary(const machine *host, int node) {
    return host->nodes[node].usable && host->nodes[node].has_cpus;
}

static bool is_better_home(const machine *host, int from, int node, int best) {
    if (is_ordinary(host, node) != is_ordinary(host, best)) return is_ordinary(host, node);
    return node_distance(host, from, node) < node_distance(host, from, best);
}

/* A CPU's own node may have no memory, or be outside the cpuset. -1 if no node will do, or
 * none is known to be near. */
static int nearest_memory(const machine *host, int cpu) {
    const cpu_info *info = find_cpu(host, cpu);
    if (!info) return -1;
    int home = info->domain[DOMAIN_NODE];
    /* Without a node of its own, it is as near to things as a node of its socket. */
    for (int node = 0; home < 0 && node < host->node_count; node++)
        if (host->nodes[node].socket == info->domain[DOMAIN_SOCKET]) home = node;
    if (home < 0) return -1;
    if (host->nodes[home].usable) return home;
    int best = -1;
    for (int node = 0; node < host->node_count; node++)
        if (host->nodes[node].usable && (best < 0 || is_better_home(host, home, node, best)))
            best = node;
    return best;
}

static void mark_local(const machine *host, const placement *plan, int rank, node_marks *marks) {
    for (int worker = 0; worker < plan->workers; worker++) {
        const int node = nearest_memory(host, plan->cpus[rank * plan->workers + worker]);
        if (node >= 0) marks->at[node] = true;
    }
}

/* The peers' nodes, less the writer's own unless they are all there. */
static bool mark_readers(const machine *host, const placement *plan, int rank, node_marks *marks,
                         problem *why) {
    if (plan->ranks < 2) return fail(why, "memory 'reader' needs a second rank");
    node_marks own = {0}, elsewhere = {0};
    mark_local(host, plan, rank, &own);
    for (int peer = 0; peer < plan->ranks; peer++)
        if (peer != rank) mark_local(host, plan, peer, marks);
    bool any = false;
    for (int node = 0; node < host->node_count; node++)
        any |= elsewhere.at[node] = marks->at[node] && !own.at[node];
    if (any) *marks = elsewhere;
    return true;
}

/* The farthest node. The search starts half way round, so that ranks do not all pick the same. */
static bool mark_remote(const machine *host, const placement *plan, int rank, node_marks *marks,
                        problem *why) {
    node_marks own = {0};
    mark_local(host, plan, rank, &own);
    const int home = nearest_memory(host, plan->cpus[(ptrdiff_t)rank * plan->workers]);
    if (home < 0)
        return fail(why, "memory 'remote' needs to know the NUMA node of the rank's CPUs");
    int best = -1, ordinary = 0;
    for (int step = 0; step < host->node_count; step++) {
        const int node = (home + host->node_count / 2 + step) % host->node_count;
        if (!is_ordinary(host, node)) continue;
        ordinary++;
        if (own.at[node]) continue;
        if (best < 0 || node_distance(host, home, node) > node_distance(host, home, best))
            best = node;
    }
    if (ordinary < 2)
        return fail(why, "memory 'remote' needs a second NUMA node with CPUs and memory");
    if (best < 0) return fail(why, "no memory is 'remote' to a rank with workers on every node");
    marks->at[best] = true;
    return true;
}

static bool mark_numbered(const machine *host, int number, node_marks *marks, problem *why) {
    const char *reason = "does not exist";
    node_marks usable = {0};
    for (int node = 0; node < host->node_count; node++) {
        const node_info *info = &host->nodes[node];
        usable.at[node] = info->usable;
        if (info->number != number) continue;
        if (info->usable) return marks->at[node] = true;
        reason = info->bytes ? "is outside the cpuset" : "has no memory";
    }
    node_set others;
    list_marked(host, &usable, &others);
    char *list = number_list_text(others.nodes, others.count);
    problem_set(why, "NUMA node %d %s (usable nodes: %s)", number, reason, list);
    free(list);
    return false;
}

bool placement_nodes(const machine *host, const placement *plan, int rank, int memory,
                     node_set *nodes, problem *why) {
    node_marks marks = {0};
    bool applies = true;
    switch (memory) {
    case MEMORY_INTERLEAVE:
        for (int node = 0; node < host->node_count; node++)
            marks.at[node] = is_ordinary(host, node);
        mark_local(host, plan, rank, &marks);
        break;
    case MEMORY_LOCAL: mark_local(host, plan, rank, &marks); break;
    case MEMORY_READER: applies = mark_readers(host, plan, rank, &marks, why); break;
    case MEMORY_REMOTE: applies = mark_remote(host, plan, rank, &marks, why); break;
    default: applies = mark_numbered(host, memory, &marks, why);
    }
    list_marked(host, &marks, nodes);
    return applies;
}
