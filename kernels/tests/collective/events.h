/* Series of calls in which something befalls one rank. Every call must then give the right
 * bits or an error, and the next communicator must be untouched by it. For one rank per process. */
#ifndef QC_TESTS_EVENTS_H
#define QC_TESTS_EVENTS_H

#include "collective/algorithms/algorithm.h"
#include "series.h"

typedef qc_status join_fn(qc_comm_options *options, qc_comm **comm);

typedef struct event_tally {
    long events;
    long right_calls;
    long errors;
    long faults; /* wrong elements, and errors where there was no cause for one */
} event_tally;

/* Every rank calls this with the same seed. Each event has a communicator of its own, made by
 * `join`. The algorithm is for qc_overrides, and may be NULL. */
event_tally events_run(join_fn *join, qc_comm_options options, const qc_custom_algorithm *algorithm,
                       uint64_t seed, long events);

/* Runs that on several numbers of processes, and asserts that all went well. QCOLL_SOAK_EVENTS sets
 * the number of events. */
void events_soak(const qc_custom_algorithm *algorithm);

#endif
