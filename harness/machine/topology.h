/* The contents of a `machine`, for the code that plans placements and for `qcoll topo`. */
#ifndef HARNESS_MACHINE_TOPOLOGY_H
#define HARNESS_MACHINE_TOPOLOGY_H

#include <hwloc.h>

#include "machine/machine.h"
#include "platform/cpu.h"

typedef enum domain_kind { DOMAIN_SOCKET, DOMAIN_NODE, DOMAIN_L3, DOMAIN_KINDS } domain_kind;

enum { NO_NODE = -1 };

/* One hardware thread that this process may use. */
typedef struct cpu_info {
    int number; /* as the OS numbers it */
    int core;
    /* The CPU's socket, NUMA node and L3 cache. domain[DOMAIN_NODE] is an index into machine.nodes.
     * If the CPU's node is offline or hidden, domain[DOMAIN_NODE] is NO_NODE minus the socket's
     * index, so that each socket gets a different negative value. */
    int domain[DOMAIN_KINDS];
    /* The order in which CPUs are preferred, from 0 up: fast cores, slow cores, the SMT siblings of
     * fast cores, and the SMT siblings of slow cores. */
    int grade;
} cpu_info;

typedef struct node_info {
    int number; /* as the OS numbers it */
    int socket; /* -1 if the node does not belong to a single socket */
    uint64_t bytes;
    bool usable;   /* the node has memory, and the cpuset allows this process to use it */
    bool has_cpus; /* the node has CPUs, whether or not this process may use them */
} node_info;

struct machine {
    hwloc_topology_t topology;
    hwloc_bitmap_t allowed;
    bool described;
    cpu_info *cpus; /* the allowed CPUs, ordered so that those sharing hardware are adjacent */
    int cpu_count;
    int core_count;
    int speeds; /* how many kinds of core there are: 2 on a CPU with fast and slow cores */
    int grades;
    node_info *nodes;
    int node_count;
    /* The relative latencies between NUMA nodes, at index from * node_count + to. A node's distance
     * to itself is 10. */
    int *distances;
    bool has_distances; /* false if `distances` is only a guess, as the firmware gave none */
};

/* Finds a CPU by its OS number. Returns NULL if that CPU is not allowed. */
const cpu_info *find_cpu(const machine *host, int number);

static inline int node_distance(const machine *host, int from, int to) {
    return host->distances[from * host->node_count + to];
}

typedef struct file_start {
    char text[8192];
} file_start;

/* Returns the first bytes of a file as text, which is empty if the file cannot be read. */
PRINTF_LIKE(1) file_start read_start(const char *path_format, ...);

/* ---- The values of --place: named policies, and CPU lists ---- */

typedef struct policy {
    const char *name;
    /* The policy tries to keep each rank within one domain of this kind: a socket, a NUMA node or
     * an L3 cache. The value is DOMAIN_KINDS for a policy that does not. */
    domain_kind domain;
    /* Fills `cpus`, rank by rank. Called only if `domain` is DOMAIN_KINDS, or if the ranks do not
     * fit in their domains. */
    void (*choose)(const machine *host, int ranks, int workers, int *cpus);
} policy;

const policy *policy_find(const char *name);

/* Returns the most workers that each rank can have while staying within one domain of the kind
 * p->domain. For a policy without a domain, returns the CPUs divided by the ranks. */
int policy_all_workers(const machine *host, const policy *p, int ranks);

/* Writes the CPUs of all workers to `cpus`, rank by rank. The machine must have enough CPUs. */
void policy_choose(const machine *host, const policy *p, int ranks, int workers, int *cpus);

/* A parsed value such as "0-15|16-31", which has one list of CPUs per rank. */
typedef struct cpu_lists {
    int count;
    int starts[QC_MAX_CPUS + 1]; /* list i is cpus[starts[i]] up to cpus[starts[i + 1]] */
    int cpus[QC_MAX_CPUS];
} cpu_lists;

bool cpu_lists_parse(const char *text, cpu_lists *lists, problem *why);

#endif
