/* `qcoll topo`: the machine, and where a sweep would put ranks and memory on it. */
#ifndef HARNESS_COMMANDS_TOPO_TOPO_H
#define HARNESS_COMMANDS_TOPO_TOPO_H

#include "machine/machine.h"

/* Measures and prints bandwidth between nodes and flag latency between cores. */
void topo_measure(const machine *host);

#endif
