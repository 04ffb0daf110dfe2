/* Runs qcoll's workers on the OpenMP threads that the process has already, such as torch's. */
#ifndef QCOLL_PYTHON_OPENMP_H
#define QCOLL_PYTHON_OPENMP_H

#include <qcoll/qcoll.h>

/* Returns a function for qc_comm_options.parallel, or NULL if no OpenMP runtime is loaded. The
 * caller must hold the GIL. */
qc_parallel_fn *find_openmp(void);

#endif
