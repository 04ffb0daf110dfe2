/* Parses the name of a row that comes from a file. Released files and other programs' files give a
 * row's axes in no other way. Only the reader does this, once for each row. */
#ifndef HARNESS_RESULTS_ROW_NAME_H
#define HARNESS_RESULTS_ROW_NAME_H

#include "results/result_reader.h"

/* Fills in the row's `parts`, `axes` and `other_axes` from its `name`. If the row is that of a
 * user's kernel, the kernel and its parameters first become an impl and axes. */
void row_name_parse(result_row *row, bool is_users_kernel);

#endif
