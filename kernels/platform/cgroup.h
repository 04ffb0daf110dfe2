/* Reads a container's limits: the tightest of this process's cgroup (v1 or v2) and its ancestors.
 * `root` is a prefix for /proc and /sys, and is "" outside tests. */
#ifndef QC_PLATFORM_CGROUP_H
#define QC_PLATFORM_CGROUP_H

#include <stddef.h>

/* Returns the bytes that can be allocated without swapping or hitting a limit, or SIZE_MAX if that
 * is unknown. */
size_t qc_available_memory_bytes(const char *root);

/* Returns how many CPUs' worth of time the process may use, or infinity if there is no quota. */
double qc_quota_cpus(const char *root);

#endif
