/* A link between hosts whose packets a Python object carries: qcoll/_torch/link.py has the methods.
 */
#ifndef QCOLL_PYTHON_LINK_H
#define QCOLL_PYTHON_LINK_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "collective/link.h"

/* `hosts` has an entry for each rank. Settles the options, and narrows them to this host. This and
 * the link's own functions take the GIL when they need it. */
qc_status make_link(PyObject *carrier, const uint64_t *hosts, qc_comm_options *options,
                    qc_link **link);

/* Raises what a signal handler raised while the carrier ran, if anything. Call it with the GIL. */
bool reraise_from_link(qc_link *link);

#endif
