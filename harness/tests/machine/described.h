/* Machines to plan for, opened as a user's HWLOC_XMLFILE would be. */
#ifndef HARNESS_TESTS_MACHINE_DESCRIBED_H
#define HARNESS_TESTS_MACHINE_DESCRIBED_H

#include <setjmp.h>
#include <stdarg.h>

#include "machine/topology.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

typedef enum model {
    XEON,      /* 2 sockets x 8 cores; CPU n + 16 is the sibling of n */
    EPYC,      /* 2 sockets x 4 nodes x 3 L3 caches x 8 cores; siblings from 192 */
    GRAVITON,  /* 64 cores */
    HUGE_HOST, /* 16 nodes x 48 cores x 2 */
    HYBRID,    /* 4 slow cores 0-3, then 4 fast ones with CPUs 4-11 */
    BINNED,    /* 8 cores, of which 6 and 7 clock a little higher */
    SPARSE,    /* XEON in the cpuset 1,4-5,9,14-15,17,30 */
    RESERVED,  /* EPYC less core 0 */
    CXL,       /* 2 sockets x 4 cores, on nodes 0 and 2; 1 and 3 are memory beside them */
    NO_CPUS,   /* 3 nodes x 4 cores, but node 2 has lost its own */
    NO_MEMORY, /* 2 sockets x 2 nodes x 2 cores; nodes 1 and 3 have no memory */
    MEMS,      /* XEON in a cpuset that allows only node 1's memory */
    NODE_GAPS, /* nodes 0, 8, 250, 255, of 2 cores; 0 and 8 are far apart, as are 250 and 255 */
    BARE,      /* 3 CPUs and nothing else */
    MODEL_COUNT,
} model;

machine *open_model(model which);

#endif
