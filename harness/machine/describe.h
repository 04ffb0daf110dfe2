/* A machine and its present state, in words. */
#ifndef HARNESS_MACHINE_DESCRIBE_H
#define HARNESS_MACHINE_DESCRIBE_H

#include "base/units.h"
#include "machine/topology.h"

const char *machine_cpu_name(const machine *host);

/* "2 sockets, 8 NUMA nodes, ...". The caller frees these. */
char *machine_summary(const machine *host);
char *cpuset_text(hwloc_const_cpuset_t cpus);

/* Text is empty, and numbers are 0, where the system does not say. */
typedef struct conditions {
    char governor[64]; /* several, with commas, if the allowed CPUs differ */
    char huge_page_mode[32];
    char shared_huge_page_mode[32];
    double mhz;
    double quota_cpus; /* infinite if there is none */
    double load;
    bool virtual_machine;
    bool numa_balancing;
} conditions;

/* `root` goes before /proc and /sys: "" for the running system. */
conditions conditions_read(const machine *host, const char *root);

/* NULL unless the quota is less than the allowed CPUs. The caller frees it. */
char *quota_warning(const machine *host, const conditions *now);

#endif
