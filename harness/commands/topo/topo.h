/* `qcoll topo` shows the machine, and where a sweep would put ranks and memory on it. */
#ifndef HARNESS_COMMANDS_TOPO_TOPO_H
#define HARNESS_COMMANDS_TOPO_TOPO_H

#include "machine/machine.h"

/* Measures and prints the bandwidth between NUMA nodes, and how long one core's store takes to be
 * seen by another core. */
void topo_measure(const machine *host);

#endif
