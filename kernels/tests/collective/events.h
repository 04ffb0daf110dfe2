/* Groups in whose series of calls something befalls one rank. Every call must then give the right
 * bits or an error, and the next group must be untouched by it. For one rank per process. */
#ifndef QC_TESTS_EVENTS_H
#define QC_TESTS_EVENTS_H

#include "series.h"

typedef qc_status join_fn(qc_comm_options *options, qc_comm **comm);

typedef struct event_tally {
    long events;
    long right_calls;
    long errors;
    long faults; /* wrong elements, and errors where there was no cause for one */
} event_tally;

/* Every rank calls this with the same seed. Each event has a group of its own, made by `join`. */
event_tally events_run(join_fn *join, qc_comm_options options, bool spans_hosts, uint64_t seed,
                       long events);

#endif
