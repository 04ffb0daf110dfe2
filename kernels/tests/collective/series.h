/* A seeded series of calls in which everything changes, each checked against the scalar kernels. */
#ifndef QC_TESTS_SERIES_H
#define QC_TESTS_SERIES_H

#include "collective/call.h"

enum { SERIES_MAX_ELEMENTS = 1 << 16, SERIES_BUFFER_BYTES = 2 << 20 };

typedef struct series {
    uint64_t seed;
    long calls;
    bool delays;
    /* Its algorithm makes about half of the calls. That may use the buffer, so no input does. */
    qc_overrides overrides;
    void (*before_call)(long index); /* may be NULL */
} series;

typedef struct series_result {
    qc_status status; /* of the call that ended it early, with qc_last_error() */
    long right_calls;
    long wrong_elements; /* in calls that returned QC_OK */
} series_result;

/* Every rank calls this with the options that it joined with, which must include the buffer. Each
 * rewrites its input as soon as a call returns, with any status. */
series_result series_run(qc_comm *comm, const qc_comm_options *options, series wanted);

#endif
