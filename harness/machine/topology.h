/* What is inside a `machine`. Private to this folder. */
#ifndef HARNESS_MACHINE_TOPOLOGY_H
#define HARNESS_MACHINE_TOPOLOGY_H

#include <hwloc.h>

#include "machine/machine.h"
#include "platform/cpu.h"

typedef enum domain_kind { DOMAIN_SOCKET, DOMAIN_NODE, DOMAIN_L3, DOMAIN_KINDS } domain_kind;

enum { NO_NODE = -1 };

/* An allowed hardware thread. */
typedef struct cpu_info {
    int number; /* the OS's */
    int core;
    /* The node is an index into machine.nodes. For a CPU whose node is offline or hidden, it is
     * NO_NODE less its socket. */
    int domain[DOMAIN_KINDS];
    /* The lower the better: fast cores, then slow cores, then their SMT siblings likewise. */
    int grade;
} cpu_info;

typedef struct node_info {
    int number; /* the OS's */
    int socket; /* -1 if it belongs to no single one */
    uint64_t bytes;
    bool usable;   /* it has memory, and the cpuset allows it */
    bool has_cpus; /* allowed or not */
} node_info;

struct machine {
    hwloc_topology_t topology;
    hwloc_bitmap_t allowed;
    bool described;
    cpu_info *cpus; /* neighbours in the machine are neighbours here */
    int cpu_count;
    int core_count;
    int speeds; /* kinds of core */
    int grades;
    node_info *nodes;
    int node_count;
    int *distances;     /* between nodes, at from * node_count + to; 10 is local */
    bool has_distances; /* from the firmware, rather than guessed from the sockets */
};

/* NULL if that CPU is not allowed. */
const cpu_info *find_cpu(const machine *host, int number);

static inline int node_distance(const machine *host, int from, int to) {
    return host->distances[from * host->node_count + to];
}

typedef struct file_start {
    char text[8192];
} file_start;

/* Empty if the file cannot be read. */
PRINTF_LIKE(1) file_start read_start(const char *path_format, ...);

/* ---- The values of --place: named policies, and CPU lists ---- */

typedef struct policy {
    const char *name;
    /* Each rank stays within one of these if it can. DOMAIN_KINDS for none. */
    domain_kind domain;
    /* Otherwise this chooses. It writes the CPUs of rank 0's workers, then rank 1's, and so on. */
    void (*choose)(const machine *host, int ranks, int workers, int *cpus);
} policy;

/* NULL if there is none of that name. */
const policy *policy_find(const char *name);

/* The most workers per rank for which the policy holds. */
int policy_all_workers(const machine *host, const policy *p, int ranks);

/* Writes the CPUs rank by rank. The machine must have enough of them. */
void policy_choose(const machine *host, const policy *p, int ranks, int workers, int *cpus);

/* "0-15|16-31": one list per rank. */
typedef struct cpu_lists {
    int count;
    int starts[QC_MAX_CPUS + 1]; /* list i is cpus[starts[i]] up to cpus[starts[i + 1]] */
    int cpus[QC_MAX_CPUS];
} cpu_lists;

bool cpu_lists_parse(const char *text, cpu_lists *lists, problem *why);

#endif
