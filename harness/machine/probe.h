/* Measures the machine itself: memory bandwidth, and the latency between two CPUs. */
#ifndef HARNESS_MACHINE_PROBE_H
#define HARNESS_MACHINE_PROBE_H

#include "machine/machine.h"

/* Measures the rate at which threads on `cpus` together read a buffer, each its own share. */
bool probe_bandwidth(const int *cpus, int count, const node_buffer *buffer,
                     double *bytes_per_second, problem *why);

/* Measures how long one CPU's store takes to be seen on another: half the median round trip. */
bool probe_latency(int from_cpu, int to_cpu, double *seconds, problem *why);

#endif
