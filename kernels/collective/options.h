/* Checks on the structs that callers fill in. */
#ifndef QC_COLLECTIVE_OPTIONS_H
#define QC_COLLECTIVE_OPTIONS_H

#include <qcoll/qcoll.h>

/* Refuses a struct that is smaller than its first release, or sets fields that this one lacks. */
qc_status qc_check_struct(const void *fields, size_t known_bytes, const char *name);

/* Checks the options and fills in their defaults. */
qc_status qc_settle_options(const qc_comm_options *given, qc_comm_options *options);

#endif
