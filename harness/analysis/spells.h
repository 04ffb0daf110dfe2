/* A shared host has spells in which all code runs much slower, such as while another guest has the
 * core's other hyperthread. An average over them says more about the neighbours than the code. */
#ifndef HARNESS_ANALYSIS_SPELLS_H
#define HARNESS_ANALYSIS_SPELLS_H

#include "analysis/result_reader.h"

/* The share of the row's repetitions that are far slower than its fastest few. */
double spells_share(const result_row *row);

/* Leaves such repetitions out, the slowest first, but no more than this share of a row. The rest
 * are no longer in rounds. */
void spells_leave_out(result_file *file, double most_share);

#endif
