/* Checks one result file for signs that its host is faulty or badly set up. */
#ifndef HARNESS_RESULTS_HOST_FINDINGS_H
#define HARNESS_RESULTS_HOST_FINDINGS_H

#include "results/result_reader.h"

/* Returns a sentence for each problem found: a NUMA node or pair of nodes that is slower than
 * comparable ones, load from other programs, a power-saving CPU governor, or a CPU quota. The
 * caller frees the list. */
text_list host_findings(const result_file *file);

/* Returns a sentence on what was checked, to show if host_findings() is empty. Returns NULL if the
 * file has no timings of NUMA nodes' bandwidth. */
const char *host_all_clear(const result_file *file);

#endif
