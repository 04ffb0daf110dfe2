/* Answers "is this host normal?" from one result. */
#ifndef HARNESS_RESULTS_HOST_FINDINGS_H
#define HARNESS_RESULTS_HOST_FINDINGS_H

#include "results/result_reader.h"

/* Returns a sentence for each node or pair of nodes that is slower than its like, and for load, a
 * governor that saves power, and a CPU quota. The caller frees the list. */
text_list host_findings(const result_file *file);

/* Says what was checked, for a host without findings. Returns NULL if the file tells nothing. */
const char *host_all_clear(const result_file *file);

#endif
