/* Describes the host's cores and NUMA nodes, and places ranks and memory on them. hwloc reads the
 * topology and pins threads. libnuma puts pages on nodes, and reports where they are. */
#ifndef HARNESS_MACHINE_MACHINE_H
#define HARNESS_MACHINE_MACHINE_H

#include <json.h>

#include "base/base.h"

enum { MACHINE_MAX_NODES = 1024 };

typedef struct machine machine;

/* Reads the host's topology, or the one that HWLOC_SYNTHETIC or HWLOC_XMLFILE describes. Also
 * records which CPUs the calling thread may use, so call this before pinning the thread. */
machine *machine_open(problem *why);
void machine_close(machine *host);

/* Returns whether the topology came from HWLOC_SYNTHETIC or HWLOC_XMLFILE and is not this host's.
 * Nothing can be timed on such a machine. */
bool machine_is_described(const machine *host);

/* Adds the CPU, caches, topology, allowed CPUs, OS version, frequency governor, huge-page mode and
 * load to the "context" object of a result file. Where Google Benchmark's JSON has the same field,
 * its key is used. */
void machine_describe(const machine *host, json_object *context);

/* Warns on stderr if the host is busy, or if a cgroup's CPU quota is less than the number of CPUs
 * that the process may use. Either one biases timings, rather than just adding noise. */
void machine_warn(const machine *host);

/* Checks the syntax of a --place value: a policy such as "numa", a layout such as "(2,8):(8,1)", or
 * CPU lists such as "0-7|8-15". */
bool place_is_valid(const char *place, problem *why);

/* Whether each worker needs a physical core to itself, or only a hardware thread. */
typedef enum cpu_unit { WHOLE_CORES, ALL_CPUS } cpu_unit;

/* Returns the most workers that each rank can have under the --place value `place`. Returns 0 if
 * the ranks do not fit even with one worker each. */
int machine_most_workers(const machine *host, const char *place, int ranks, cpu_unit unit);

/* The numbers of sockets, NUMA nodes and cores that have a CPU which this process may use. */
typedef struct machine_counts {
    int sockets, nodes, cores;
    int fast_cores;               /* cores of the fastest kind, on a hybrid CPU */
    int node_cores, socket_cores; /* cores in the first NUMA node, and in the first socket */
} machine_counts;

machine_counts machine_count(const machine *host);

/* Returns the lowest cache level at which the caches of `cpus` together hold `bytes`. Returns 0 if
 * no level does, and -1 if the cache sizes are unknown. */
int machine_cache_level(const machine *host, const int *cpus, int count, size_t bytes);

typedef struct placement {
    int ranks;
    int workers;
    int *cpus; /* each worker's CPU, as the OS numbers it, at index rank * workers + worker */
    bool oversubscribed;
} placement;

bool placement_plan(const machine *host, const char *place, int ranks, int workers,
                    bool oversubscribe, placement *plan, problem *why);
void placement_free(placement *plan);
/* Counts the physical cores that the plan uses. */
int placement_cores(const machine *host, const placement *plan);

/* Returns the name of the first --place policy that would choose the same CPUs as `plan`, or NULL.
 * The order is numa, socket, l3, compact, spread. The plan must not be oversubscribed. */
const char *first_policy_giving(const machine *host, const placement *plan);

typedef struct node_set {
    int count;                    /* 0 leaves the choice of node to the OS */
    int nodes[MACHINE_MAX_NODES]; /* ascending */
} node_set;

void node_set_add(node_set *set, int node); /* ignores an out-of-range `node` */
bool same_nodes(const node_set *a, const node_set *b);

/* Formats numbers in the order given, with runs as ranges: "0-3,8". The caller frees the text. */
char *number_list_text(const int *numbers, int count);

/* The value of --memory is a NUMA node's number, or one of these policies. LOCAL puts a rank's
 * memory on its own nodes, READER on the other ranks' nodes, REMOTE on the farthest node, and
 * INTERLEAVE on all the nodes that have CPUs. */
enum { MEMORY_LOCAL = -1, MEMORY_READER = -2, MEMORY_REMOTE = -3, MEMORY_INTERLEAVE = -4 };

/* Finds the NUMA nodes for a rank's memory, where `memory` is a MEMORY_ policy or a node number.
 * Fails if the machine has no such nodes, as with MEMORY_REMOTE on a host with one node. */
bool placement_nodes(const machine *host, const placement *plan, int rank, int memory,
                     node_set *nodes, problem *why);

/* Replaces a --memory value with the simplest value that puts each rank's memory on the same nodes.
 * For example, on a host with one node, MEMORY_INTERLEAVE becomes MEMORY_LOCAL. Returns false if
 * placement_nodes() fails for *memory. */
bool simplify_memory(const machine *host, const placement *plan, int *memory);

/* A buffer of zeroed pages, which have been placed on NUMA nodes and faulted in. */
typedef struct node_buffer {
    void *start;
    size_t bytes;
    bool bound;     /* false if the system refused to place the pages */
    void *reserved; /* the whole mapping, with its guard pages */
    size_t reserved_bytes;
} node_buffer;

bool node_buffer_allocate(node_buffer *buffer, size_t bytes, const node_set *nodes, bool huge_pages,
                          problem *why);
void node_buffer_free(node_buffer *buffer);

/* Asks the OS which NUMA node each of a sample of the buffer's pages is on, and adds those nodes to
 * `nodes`. Adds nothing if the OS refuses. */
void add_nodes_of_memory(const void *start, size_t bytes, node_set *nodes);

/* Finds the mapping that contains `start`, and returns the fraction of its resident memory that is
 * in huge pages. */
double huge_page_share(const void *start);

/* These functions pin the calling thread to a CPU, unpin it, and say where it runs. */
bool machine_pin(const machine *host, int cpu);
void machine_unpin(const machine *host);
int machine_current_cpu(const machine *host);

#endif
