/* The host: its cores and NUMA nodes, and where ranks and memory go on it. hwloc gives the topology
 * and pins threads; libnuma places pages and finds them. */
#ifndef HARNESS_MACHINE_MACHINE_H
#define HARNESS_MACHINE_MACHINE_H

#include <json.h>

#include "base/base.h"

enum { MACHINE_MAX_NODES = 1024 };

typedef struct machine machine;

/* Notes the allowed CPUs, so call it before pinning. Follows HWLOC_SYNTHETIC and HWLOC_XMLFILE. */
machine *machine_open(problem *why);
void machine_close(machine *host);

/* True for a machine that is only described: one can plan for it, but not time on it. */
bool machine_is_described(const machine *host);

/* Adds CPU, caches, topology, allowed CPUs, kernel, governor, huge-page mode and load to a
 * result's context, under Google Benchmark's keys where it has them. */
void machine_describe(const machine *host, json_object *context);

/* Says on stderr what would make timings wrong rather than noisy: a CPU quota, or a busy host. */
void machine_warn(const machine *host);

/* Whether `place` is a policy, a layout or CPU lists, on any machine. */
bool place_is_valid(const char *place, problem *why);

/* The most workers that each of `ranks` can have; 0 if there are more ranks than CPUs. */
int machine_all_workers(const machine *host, const char *place, int ranks);

/* The allowed cores of the first NUMA node and socket, and of the whole machine. */
void machine_count_cores(const machine *host, int *node, int *socket, int *all);

/* The nearest level of cache at which those of these CPUs together hold `bytes`. 0 if none does,
 * and negative if the caches' sizes are not known. */
int machine_cache_level(const machine *host, const int *cpus, int count, size_t bytes);

typedef struct placement {
    int ranks;
    int workers;
    int *cpus; /* OS numbers, at rank * workers + worker */
    bool oversubscribed;
} placement;

bool placement_plan(const machine *host, const char *place, int ranks, int workers,
                    bool oversubscribe, placement *plan, problem *why);
void placement_free(placement *plan);

typedef struct node_set {
    int count;                    /* 0: wherever the OS puts it */
    int nodes[MACHINE_MAX_NODES]; /* ascending */
} node_set;

void node_set_add(node_set *set, int node); /* ignores a number that no node can have */

/* "0-3,8": in the order given, with runs as ranges. The caller frees it. */
char *number_list_text(const int *numbers, int count);

/* Memory is a node number, or one of these. */
enum { MEMORY_LOCAL = -1, MEMORY_READER = -2, MEMORY_REMOTE = -3, MEMORY_INTERLEAVE = -4 };

/* The nodes for a rank's memory under a MEMORY_ policy or a node number. False, with the reason,
 * if the policy cannot apply here. */
bool placement_nodes(const machine *host, const placement *plan, int rank, int memory,
                     node_set *nodes, problem *why);

/* Zeroed pages, placed and touched. */
typedef struct node_buffer {
    void *start;
    size_t bytes;
    bool bound;     /* false if binding was denied */
    void *reserved; /* the whole mapping, with its guard pages */
    size_t reserved_bytes;
} node_buffer;

bool node_buffer_allocate(node_buffer *buffer, size_t bytes, const node_set *nodes, bool huge_pages,
                          problem *why);
void node_buffer_free(node_buffer *buffer);

/* Adds the nodes that a sample of the pages really are on; none if the OS will not say. */
void add_nodes_of_memory(const void *start, size_t bytes, node_set *nodes);

/* The share of the mapping around `start` that is in huge pages. */
double huge_page_share(const void *start);

/* These act on the calling thread. */
bool machine_pin(const machine *host, int cpu);
void machine_unpin(const machine *host);
int machine_current_cpu(const machine *host);

#endif
