/* The named values of --place. Each puts the allowed CPUs in the order in which workers get them.
 */
#ifndef HARNESS_MACHINE_POLICY_H
#define HARNESS_MACHINE_POLICY_H

#include "machine/topology.h"

typedef enum policy {
    POLICY_SOCKET = DOMAIN_SOCKET,
    POLICY_NUMA = DOMAIN_NODE,
    POLICY_L3 = DOMAIN_L3,
    POLICY_COMPACT,
    POLICY_SPREAD,
    POLICY_NONE,
} policy;

policy policy_find(const char *name);

/* The most workers per rank for which the policy holds. */
int policy_all_workers(const machine *host, policy which, int ranks);

/* Writes the CPUs of rank 0's workers, then rank 1's, and so on. There must be enough of them. */
void policy_choose(const machine *host, policy which, int ranks, int workers, int *cpus);

#endif
