/* Describes a machine and its present state, for messages and result files. */
#ifndef HARNESS_MACHINE_DESCRIBE_H
#define HARNESS_MACHINE_DESCRIBE_H

#include "base/units.h"
#include "machine/topology.h"

const char *machine_cpu_name(const machine *host);

/* Returns text such as "2 sockets, 8 NUMA nodes, ...", which the caller frees. */
char *machine_summary(const machine *host);
bool machine_has_smt(const machine *host);

/* machine_cpus_text() returns a list such as "0-3,8" of the CPUs that this process may use and for
 * which `is_listed` is true. A NULL `is_listed` accepts every CPU. The caller frees the text. */
typedef bool cpu_test_fn(const cpu_info *cpu, int argument);
char *machine_cpus_text(const machine *host, cpu_test_fn *is_listed, int argument);

enum { CACHE_LEVELS = 4 };

/* Describes the caches of one level, as in "L2  8 x 2.00 MiB + 4 x 4.00 MiB". Returns NULL if the
 * level has none. The caller frees the text. */
char *machine_caches_text(const machine *host, int level);

/* Returns the total size of the caches of one level that serve any of `cpus`. */
size_t machine_cache_bytes(const machine *host, const int *cpus, int count, int level);

/* The state of the running system. Unknown text is empty, and unknown numbers are 0. */
typedef struct conditions {
    char governor[64]; /* the CPU frequency governor, or a list such as "powersave,performance" */
    char huge_page_mode[32];
    char shared_huge_page_mode[32];
    double mhz;
    double quota_cpus;      /* the cgroup's CPU quota; infinite if there is none */
    double load_average[3]; /* of the whole host, over 1, 5 and 15 minutes */
    bool virtual_machine;
    bool numa_balancing;
} conditions;

/* Reads the conditions. `root` is a prefix for /proc and /sys, and is "" outside tests. */
conditions conditions_read(const machine *host, const char *root);

/* Returns a warning if the cgroup's CPU quota is less than the number of CPUs that this process may
 * use, or else NULL. The caller frees the text. */
char *quota_warning(const machine *host, const conditions *now);

/* The clock ticks that a CPU has spent busy and idle since boot. cpu_ticks_read() returns an array
 * with one entry for each CPU that this process may use. The caller frees the array. */
typedef struct cpu_ticks {
    double busy, idle;
} cpu_ticks;

cpu_ticks *cpu_ticks_read(const machine *host, const char *root);

typedef struct cpu_load {
    double busy_cpus; /* the allowed CPUs' busy fractions, summed; NaN if unknown */
    char taken[200];  /* the CPUs that are busy more than half the time, such as "0-3,8" */
} cpu_load;

cpu_load load_between(const machine *host, const cpu_ticks *before, const cpu_ticks *after);

/* Returns the load that other programs put on the allowed CPUs. Only the first call measures it, so
 * make that call before this program starts any work of its own. */
const cpu_load *load_at_start(const machine *host);

/* Returns a warning if the load would disturb timings, or else NULL. The caller frees it. */
char *load_warning(const machine *host, const cpu_load *load);

/* ---- Probes: each runs for about `seconds`, and returns NaN if it cannot pin its threads ---- */

/* Returns the total read bandwidth, in bytes per second, of one thread on each of `cpus`. Each
 * thread reads its own part of `buffer`. */
double probe_bandwidth(const int *cpus, int count, const node_buffer *buffer, double seconds);

/* Returns how long one CPU's store takes to be seen on another: half the median round trip. */
double probe_latency(int from_cpu, int to_cpu, double seconds);

#endif
