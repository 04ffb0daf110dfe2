/* Loads a user's kernel. This runs the file's code, so it is for a process that may be lost. */
#ifndef HARNESS_CASES_BASELINES_KERNEL_FILE_H
#define HARNESS_CASES_BASELINES_KERNEL_FILE_H

#include <qcoll/kernel.h>

#include "base/base.h"

/* `path` has a slash. The file stays loaded. NULL if it is not a kernel that this version runs. */
const qc_kernel *kernel_file_load(const char *path, problem *why);

#endif
