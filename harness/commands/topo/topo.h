/* `qcoll topo`: the machine, and where a sweep would put ranks and memory on it. */
#ifndef HARNESS_COMMANDS_TOPO_TOPO_H
#define HARNESS_COMMANDS_TOPO_TOPO_H

#include "cases/case.h"
#include "machine/machine.h"

/* Prints the machine, the case's placement, and what will disturb timings. Prints nothing if the
 * case cannot be placed. */
bool topo_print(const machine *host, const bench_case *c, bool oversubscribe, problem *why);

/* Measures and prints bandwidth between nodes and flag latency between cores. */
bool topo_measure(const machine *host, problem *why);

#endif
