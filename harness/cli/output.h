/* What -o means, for every command that takes it. */
#ifndef HARNESS_CLI_OUTPUT_H
#define HARNESS_CLI_OUTPUT_H

#include "spec/request.h"

bool output_is_stdout(const request *asked);

/* Fails if -o names a file that the command reads: an operand, --data or the profile. */
bool output_spares_inputs(const request *asked, problem *why);

/* Finds out before long work whether -o is given and can be written, for a command that cannot
 * write to standard output. `example` is a name to suggest. */
bool output_is_a_file(const request *asked, const char *example, problem *why);

#endif
