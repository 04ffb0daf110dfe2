/* Measures how fast the NUMA nodes of a host reach each other. */
#ifndef HARNESS_MACHINE_NODE_PAIRS_H
#define HARNESS_MACHINE_NODE_PAIRS_H

#include "machine/machine.h"

typedef enum pair_kind { PAIR_BANDWIDTH, PAIR_LATENCY, PAIR_KINDS } pair_kind;

/* These names start the rows of a result file, as in "node-bandwidth/from:0/to:1/...". */
extern const char *const pair_kind_names[PAIR_KINDS];

/* A bandwidth is stated as the time to read this many bytes, whatever the size of the buffer. */
#define PAIR_BYTES 0x1p30

/* In a bandwidth, cores of node `to` read the memory of node `from`. In a latency, a core of
 * `from` sets a flag that a core of `to` waits for. The nodes may be the same. */
typedef struct node_pair {
    pair_kind kind;
    int from, to; /* as the OS numbers them */
    int distance; /* 10 means local */
    int cores;    /* how many cores of `to` take part */
    double seconds;
} node_pair;

/* Lists the pairs that the process can measure: bandwidths with all cores, and then latencies.
 * The caller frees the array. */
node_pair *node_pairs_list(const machine *host, size_t *count);

/* Times each pair once, for about `seconds`. A pair gets NaN if its threads cannot be pinned, or
 * its pages put on their node. */
void node_pairs_measure(const machine *host, node_pair *pairs, size_t count, double seconds);

/* Guesses how long that takes. */
double node_pairs_seconds(const machine *host, size_t count, double seconds);

/* The caller frees the name. */
char *node_pair_name(const node_pair *pair);

/* Returns false if the name is not that of a pair. */
bool node_pair_parse(const char *name, node_pair *pair);

#endif
