/* The limits that a container sets, under cgroup v1 or v2: the tightest of this process's cgroup
 * and those above it. `root` goes before /proc and /sys, and is "" outside tests. */
#ifndef QC_PLATFORM_CGROUP_H
#define QC_PLATFORM_CGROUP_H

#include <stddef.h>

/* What can be allocated without swapping or reaching a limit; SIZE_MAX if unknown. */
size_t qc_available_memory_bytes(const char *root);

/* How many CPUs' worth of time the process may use; infinity if there is no quota. */
double qc_quota_cpus(const char *root);

#endif
