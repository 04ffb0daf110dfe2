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
    double quota_cpus;      /* infinite if there is none */
    double load_average[3]; /* of the whole host, over 1, 5 and 15 minutes */
    bool virtual_machine;
    bool numa_balancing;
} conditions;

/* `root` goes before /proc and /sys: "" for the running system. */
conditions conditions_read(const machine *host, const char *root);

/* NULL unless the quota is less than the allowed CPUs. The caller frees it. */
char *quota_warning(const machine *host, const conditions *now);

/* The clock ticks that each allowed CPU has spent since the boot. The caller frees them. */
typedef struct cpu_ticks {
    double busy, idle;
} cpu_ticks;

cpu_ticks *cpu_ticks_read(const machine *host, const char *root);

typedef struct cpu_load {
    double busy_cpus; /* how many of the allowed CPUs it adds up to; NaN if that is not known */
    char taken[200];  /* a list of those that are busy for most of the time */
} cpu_load;

cpu_load load_between(const machine *host, const cpu_ticks *before, const cpu_ticks *after);

/* The first call measures it, and so must come before this program starts any work. */
const cpu_load *load_at_start(const machine *host);

/* NULL unless the load would disturb timings. The caller frees it. */
char *load_warning(const machine *host, const cpu_load *load);

#endif
