/* Reads a caller's qc_comm_options or qc_call, which may come from another release's headers. */
#ifndef QC_COLLECTIVE_OPTIONS_H
#define QC_COLLECTIVE_OPTIONS_H

#include <qcoll/qcoll.h>

enum { QC_DEFAULT_TIMEOUT_MS = 60000 };

/* Both functions copy the caller's struct into this release's version of it, with zero for missing
 * fields. They fail if the caller has set a field that this release lacks. */
qc_status qc_read_options(const qc_comm_options *given, qc_comm_options *options);
qc_status qc_read_call(const qc_call *given, qc_call *call);

/* Checks the options and fills in their defaults. */
qc_status qc_settle_options(qc_comm_options *options);

#endif
