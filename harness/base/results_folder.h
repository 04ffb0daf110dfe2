/* Where results go when no file is named. The caller frees these paths. */
#ifndef HARNESS_BASE_RESULTS_FOLDER_H
#define HARNESS_BASE_RESULTS_FOLDER_H

#include "base/base.h"

/* $QCOLL_RESULTS, or results/local in a checkout, or qcoll/results in the XDG data folder. It may
 * not exist yet. */
char *results_folder(void);

/* A dated name there that no file has, after making the folder. */
char *new_result_path(const char *suffix, problem *why);

#endif
