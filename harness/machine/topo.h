/* The sections that `qcoll topo` prints to stdout. */
#ifndef HARNESS_MACHINE_PRINT_H
#define HARNESS_MACHINE_PRINT_H

#include "machine/machine.h"

/* Sockets, nodes, caches and allowed CPUs. */
void print_machine(const machine *host);

/* Each rank's CPUs and memory. The memory policy must apply. */
void print_plan(const machine *host, const placement *plan, int memory);

/* What will disturb timings. */
void print_disturbances(const machine *host);

/* Measures bandwidth between nodes and flag latency between cores. */
bool print_measurements(const machine *host, problem *why);

#endif
