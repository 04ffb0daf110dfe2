/* A seeded series of calls in which everything changes, each checked against the scalar kernels. */
#ifndef QC_TESTS_SERIES_H
#define QC_TESTS_SERIES_H

#include "collective/lab.h"

enum { SERIES_MAX_ELEMENTS = 1 << 16, SERIES_BUFFER_BYTES = 1 << 20 };

typedef struct series {
    uint64_t seed;
    long calls;
    bool spans_hosts;
    bool delays;
} series;

/* Every rank calls this with the options that it joined with, which must include the buffer.
 * Returns the number of wrong elements, or -1 with qc_last_error() if a call failed. */
long series_run(qc_comm *comm, const qc_comm_options *options, series wanted);

#endif
