/* Implements --memory: chooses the NUMA nodes for a rank's memory. */
#include "machine/topology.h"

#include <string.h>

static bool node_set_has(const node_set *set, int node) {
    for (int i = 0; i < set->count; i++)
        if (set->nodes[i] == node) return true;
    return false;
}

void node_set_add(node_set *set, int node) {
    if (node < 0 || node >= MACHINE_MAX_NODES || node_set_has(set, node)) return;
    int at = set->count++;
    for (; at && set->nodes[at - 1] > node; at--)
        set->nodes[at] = set->nodes[at - 1];
    set->nodes[at] = node;
}

bool same_nodes(const node_set *a, const node_set *b) {
    return a->count == b->count && !memcmp(a->nodes, b->nodes, (size_t)a->count * sizeof(int));
}

/* Says whether a --memory policy may choose the node. A node without CPUs holds a special kind of
 * memory, such as CXL, which the user must ask for by node number. */
static bool is_ordinary(const machine *host, int node) {
    return host->nodes[node].usable && host->nodes[node].has_cpus;
}

static bool is_better_home(const machine *host, int from, int node, int best) {
    if (is_ordinary(host, node) != is_ordinary(host, best)) return is_ordinary(host, node);
    return node_distance(host, from, node) < node_distance(host, from, best);
}

/* Returns the index in host->nodes of the nearest node whose memory this process may use, or -1 if
 * none is known. That is the CPU's own node, unless that node has no memory or is outside the
 * process's cpuset. */
static int nearest_memory(const machine *host, int cpu) {
    const cpu_info *info = find_cpu(host, cpu);
    if (!info) return -1;
    int home = info->domain[DOMAIN_NODE];
    /* For a CPU without a node, measure distances from a node of its socket. */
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

static void add_local(const machine *host, const placement *plan, int rank, node_set *nodes) {
    for (int worker = 0; worker < plan->workers; worker++) {
        const int node = nearest_memory(host, plan->cpus[rank * plan->workers + worker]);
        if (node >= 0) node_set_add(nodes, host->nodes[node].number);
    }
}

/* Adds the nodes of the other ranks, which read this rank's memory. The rank's own nodes are left
 * out, unless that would leave none. */
static bool add_readers(const machine *host, const placement *plan, int rank, node_set *nodes,
                        problem *why) {
    if (plan->ranks < 2) return fail(why, "memory 'reader' needs a second rank");
    node_set own = {0}, elsewhere = {0};
    add_local(host, plan, rank, &own);
    for (int peer = 0; peer < plan->ranks; peer++)
        if (peer != rank) add_local(host, plan, peer, nodes);
    for (int i = 0; i < nodes->count; i++)
        if (!node_set_has(&own, nodes->nodes[i])) node_set_add(&elsewhere, nodes->nodes[i]);
    if (elsewhere.count) *nodes = elsewhere;
    return true;
}

/* Adds the node that is farthest from the rank. Among equally far nodes, the first one found wins.
 * The search starts at the rank's own node plus node_count / 2, so that ranks on different nodes do
 * not all pick the same node. */
static bool add_remote(const machine *host, const placement *plan, int rank, node_set *nodes,
                       problem *why) {
    node_set own = {0};
    add_local(host, plan, rank, &own);
    const int home = nearest_memory(host, plan->cpus[(ptrdiff_t)rank * plan->workers]);
    if (home < 0)
        return fail(why, "memory 'remote' needs to know the NUMA node of the rank's CPUs");
    int best = -1, ordinary = 0;
    for (int step = 0; step < host->node_count; step++) {
        const int node = (home + host->node_count / 2 + step) % host->node_count;
        if (!is_ordinary(host, node)) continue;
        ordinary++;
        if (node_set_has(&own, host->nodes[node].number)) continue;
        if (best < 0 || node_distance(host, home, node) > node_distance(host, home, best))
            best = node;
    }
    if (ordinary < 2)
        return fail(why, "memory 'remote' needs a second NUMA node with CPUs and memory");
    if (best < 0) return fail(why, "no memory is 'remote' to a rank with workers on every node");
    node_set_add(nodes, host->nodes[best].number);
    return true;
}

static bool add_numbered(const machine *host, int number, node_set *nodes, problem *why) {
    const char *reason = "does not exist";
    node_set usable = {0};
    FOR_EACH (info, host->nodes, host->node_count) {
        if (info->usable) node_set_add(&usable, info->number);
        if (info->number == number)
            reason = info->bytes ? "is outside the cpuset" : "has no memory";
    }
    if (node_set_has(&usable, number)) {
        node_set_add(nodes, number);
        return true;
    }
    AUTO_FREE char *list = number_list_text(usable.nodes, usable.count);
    return fail(why, "NUMA node %d %s (usable nodes: %s)", number, reason, list);
}

bool placement_nodes(const machine *host, const placement *plan, int rank, int memory,
                     node_set *nodes, problem *why) {
    nodes->count = 0;
    switch (memory) {
    case MEMORY_INTERLEAVE:
        for (int node = 0; node < host->node_count; node++)
            if (is_ordinary(host, node)) node_set_add(nodes, host->nodes[node].number);
        add_local(host, plan, rank, nodes);
        return true;
    case MEMORY_LOCAL: add_local(host, plan, rank, nodes); return true;
    case MEMORY_READER: return add_readers(host, plan, rank, nodes, why);
    case MEMORY_REMOTE: return add_remote(host, plan, rank, nodes, why);
    default: return add_numbered(host, memory, nodes, why);
    }
}

/* Returns whether two values of --memory are both possible on this host, and would put each rank's
 * memory on the same nodes. */
static bool give_same_nodes(const machine *host, const placement *plan, int memory, int other) {
    for (int rank = 0; rank < plan->ranks; rank++) {
        node_set a, b;
        problem why;
        if (!placement_nodes(host, plan, rank, memory, &a, &why) ||
            !placement_nodes(host, plan, rank, other, &b, &why) || !same_nodes(&a, &b))
            return false;
    }
    return true;
}

bool simplify_memory(const machine *host, const placement *plan, int *memory) {
    const int simplest_first[] = {MEMORY_LOCAL, MEMORY_INTERLEAVE, MEMORY_REMOTE, *memory};
    FOR_EACH (other, simplest_first, COUNT_OF(simplest_first)) {
        if (!give_same_nodes(host, plan, *memory, *other)) continue;
        *memory = *other;
        return true;
    }
    return false;
}
