/* Lists of CPUs and nodes, such as "0-3,8". */
#ifndef HARNESS_MACHINE_NUMBER_LIST_H
#define HARNESS_MACHINE_NUMBER_LIST_H

#include "base/base.h"
#include "platform/cpu.h"

/* In the order given, with runs as ranges. The caller frees it. */
char *number_list_text(const int *numbers, int count);

/* "0-15|16-31": one list per rank. */
typedef struct cpu_lists {
    int count;
    int starts[QC_MAX_CPUS + 1]; /* list i is cpus[starts[i]] up to cpus[starts[i + 1]] */
    int cpus[QC_MAX_CPUS];
} cpu_lists;

bool cpu_lists_parse(const char *text, cpu_lists *lists, problem *why);

#endif
