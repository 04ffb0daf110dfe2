/* A machine in words. */
#ifndef HARNESS_MACHINE_DESCRIBE_H
#define HARNESS_MACHINE_DESCRIBE_H

#include "base/units.h"
#include "machine/conditions.h"

const char *machine_cpu_name(const machine *host);

/* "2 sockets, 8 NUMA nodes, ...". The caller frees these. */
char *machine_summary(const machine *host);
char *cpuset_text(hwloc_const_cpuset_t cpus);

/* NULL unless the quota is less than the allowed CPUs. The caller frees it. */
char *quota_warning(const machine *host, const conditions *now);

#endif
