/* The host: its cores and NUMA nodes, and where ranks and memory go on it. hwloc gives the topology
 * and pins threads; libnuma places pages and finds them. */
#ifndef HARNESS_MACHINE_MACHINE_H
#define HARNESS_MACHINE_MACHINE_H

#include <json.h>

#include "base/base.h"

enum { MACHINE_MAX_NODES = 1024 };

typedef struct machine machine;

/* Reads the topology, or takes it from HWLOC_SYNTHETIC or HWLOC_XMLFILE if one is set. It records
 * which CPUs the thread may use, so call it before pinning. */
machine *machine_open(problem *why);
void machine_close(machine *host);

/* Returns whether the machine is only a description of another host, so nothing can be timed. */
bool machine_is_described(const machine *host);

/* Adds CPU, caches, topology, allowed CPUs, kernel, governor, huge-page mode and load to a
 * result's context, under Google Benchmark's keys where it has them. */
void machine_describe(const machine *host, json_object *context);

/* Warns on stderr of a CPU quota or a busy host, which make timings wrong and not just noisy. */
void machine_warn(const machine *host);

/* Checks the syntax of a --place value, which is a policy's name, a layout or CPU lists. */
bool place_is_valid(const char *place, problem *why);

/* What a worker has to itself: a physical core, or a CPU, of which SMT gives a core several. */
typedef enum cpu_unit { WHOLE_CORES, ALL_CPUS } cpu_unit;

/* Returns the most workers that each rank can have, or 0 if there are too many ranks. */
int machine_most_workers(const machine *host, const char *place, int ranks, cpu_unit unit);

/* These count only what the process may use, so a node without allowed CPUs is left out. */
typedef struct machine_counts {
    int sockets, nodes, cores;
    int fast_cores;               /* those of the fastest kind */
    int node_cores, socket_cores; /* those of the first NUMA node, and of the first socket */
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
int placement_cores(const machine *host, const placement *plan); /* SMT siblings count once */

/* Returns the first of numa, socket, l3, compact and spread that gives the plan, or else NULL.
 * The plan must not be oversubscribed. */
const char *first_policy_giving(const machine *host, const placement *plan);

typedef struct node_set {
    int count;                    /* 0 leaves the choice of node to the OS */
    int nodes[MACHINE_MAX_NODES]; /* ascending */
} node_set;

void node_set_add(node_set *set, int node); /* ignores a number that no node can have */
bool same_nodes(const node_set *a, const node_set *b);

/* Formats numbers in the order given, with runs as ranges: "0-3,8". The caller frees the text. */
char *number_list_text(const int *numbers, int count);

/* The value of --memory is a node number, or one of these policies. */
enum { MEMORY_LOCAL = -1, MEMORY_READER = -2, MEMORY_REMOTE = -3, MEMORY_INTERLEAVE = -4 };

/* Finds the NUMA nodes for a rank's memory, where `memory` is a MEMORY_ policy or a node number.
 * Fails if that cannot apply to this machine. */
bool placement_nodes(const machine *host, const placement *plan, int rank, int memory,
                     node_set *nodes, problem *why);

/* Replaces *memory with the first MEMORY_ policy that gives every rank the same nodes, if one does.
 * Returns false if *memory cannot apply to the plan. */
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

/* Adds to `nodes` the nodes that a sample of the pages are really on, if the OS will say. */
void add_nodes_of_memory(const void *start, size_t bytes, node_set *nodes);

/* Returns the share, from 0 to 1, of the mapping around `start` that is in huge pages. */
double huge_page_share(const void *start);

/* These functions pin the calling thread to a CPU, unpin it, and say where it runs. */
bool machine_pin(const machine *host, int cpu);
void machine_unpin(const machine *host);
int machine_current_cpu(const machine *host);

#endif
