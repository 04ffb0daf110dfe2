/* `qcoll topo`: the machine, and where a sweep would put ranks and memory on it. */
#ifndef HARNESS_MACHINE_TOPO_H
#define HARNESS_MACHINE_TOPO_H

#include "cases/case.h"
#include "machine/machine.h"

/* Prints the machine, the case's placement, and what will disturb timings. Prints nothing if the
 * case cannot be placed. */
bool topo_print(const machine *host, const bench_case *c, bool oversubscribe, problem *why);

/* Measures and prints bandwidth between nodes and flag latency between cores. */
bool topo_measure(const machine *host, problem *why);

/* ---- probe.c ---- */

/* Bytes per second at which threads on `cpus` together read a buffer, each its own share. */
bool probe_bandwidth(const machine *host, const int *cpus, int count, const node_buffer *buffer,
                     double *bytes_per_second, problem *why);

/* From a flag's store on one CPU to its being seen on another: half the median round trip. */
bool probe_latency(const machine *host, int from_cpu, int to_cpu, double *seconds, problem *why);

#endif
