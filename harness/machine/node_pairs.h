/* Measures the memory bandwidth and the latency between each pair of a host's NUMA nodes. */
#ifndef HARNESS_MACHINE_NODE_PAIRS_H
#define HARNESS_MACHINE_NODE_PAIRS_H

#include "machine/machine.h"

typedef enum pair_kind { PAIR_BANDWIDTH, PAIR_LATENCY, PAIR_KINDS } pair_kind;

/* A pair's name in a result file starts with one of these: "node-bandwidth/from:0/to:1/...". */
extern const char *const pair_kind_names[PAIR_KINDS];

/* A bandwidth is stored as the seconds that reading PAIR_BYTES (1 GiB) would take, whatever the
 * size of the buffer that was really read. */
#define PAIR_BYTES 0x1p30

/* One measurement between two NUMA nodes, which may be the same node. For PAIR_BANDWIDTH, cores of
 * node `to` read memory on node `from`. For PAIR_LATENCY, a core of `from` sets a flag that a core
 * of `to` waits for. */
typedef struct node_pair {
    pair_kind kind;
    int from, to; /* as the OS numbers them */
    int distance; /* the NUMA distance, where 10 is from a node to itself */
    int cores;    /* how many cores of `to` take part */
    double seconds;
} node_pair;

/* Lists the pairs that this process can measure: first the bandwidths, each of which uses all the
 * allowed cores of its `to` node, and then the latencies. The caller frees the array. */
node_pair *node_pairs_list(const machine *host, size_t *count);

/* Measures each pair once, for about `seconds`, and sets the pair's `seconds` field. That field is
 * NaN if the pair's threads cannot be pinned, or if its buffer cannot be put on the `from` node. */
void node_pairs_measure(const machine *host, node_pair *pairs, size_t count, double seconds);

/* Estimates how many seconds node_pairs_measure() takes for `count` pairs. */
double node_pairs_seconds(const machine *host, size_t count, double seconds);

/* Returns a name such as "node-latency/from:0/to:1/distance:20/cores:1". The caller frees it. */
char *node_pair_name(const node_pair *pair);

/* Parses a name made by node_pair_name(). Returns false for any other text. */
bool node_pair_parse(const char *name, node_pair *pair);

#endif
