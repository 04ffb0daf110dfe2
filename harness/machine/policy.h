/* The named values of --place. */
#ifndef HARNESS_MACHINE_POLICY_H
#define HARNESS_MACHINE_POLICY_H

#include "machine/topology.h"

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

#endif
