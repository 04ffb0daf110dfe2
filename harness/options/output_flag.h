/* What -o means, for every command that takes it. */
#ifndef HARNESS_OPTIONS_OUTPUT_FLAG_H
#define HARNESS_OPTIONS_OUTPUT_FLAG_H

#include "base/output.h"
#include "options/request.h"

/* Fails if `path` cannot be written, or is a file that the command reads: an operand, --data or the
 * profile. */
bool check_output(const request *asked, const char *path, problem *why);

/* The same for a command that must be given -o. `example` is a name to suggest. */
bool check_named_output(const request *asked, const char *example, problem *why);

#endif
