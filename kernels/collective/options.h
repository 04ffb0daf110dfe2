/* Reads the structs that callers fill in, whichever release they were built against. */
#ifndef QC_COLLECTIVE_OPTIONS_H
#define QC_COLLECTIVE_OPTIONS_H

#include <qcoll/qcoll.h>

enum { QC_DEFAULT_TIMEOUT_MS = 60000 };

/* These copy the caller's struct into one of this release, with zero for the fields that it lacks.
 * They refuse one that sets a field that this release does not have. */
qc_status qc_read_options(const qc_comm_options *given, qc_comm_options *options);
qc_status qc_read_call(const qc_call *given, qc_call *call);

/* Checks the options and fills in their defaults. */
qc_status qc_settle_options(qc_comm_options *options);

#endif
