/* The state of the running system, as far as it bears on timings. */
#ifndef HARNESS_MACHINE_CONDITIONS_H
#define HARNESS_MACHINE_CONDITIONS_H

#include "machine/topology.h"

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

#endif
