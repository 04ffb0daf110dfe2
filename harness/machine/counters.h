/* What the calling thread's core does: its clock, and Linux's perf events. */
#ifndef HARNESS_MACHINE_COUNTERS_H
#define HARNESS_MACHINE_COUNTERS_H

#include "cases/sample.h"

/* The core's clock at this moment, which takes some 50 us to measure. 0 where it cannot be. */
double measure_clock_hz(void);

/* One thread's events in user space. */
typedef struct thread_counters {
    int files[PERF_EVENT_COUNT]; /* minus the errno where an event could not be opened */
} thread_counters;

/* They count the calling thread, and only between its calls of these two. */
thread_counters counters_open(void);
void counters_start(void);
void counters_stop(void);

/* Adds to `total`. An event that could not be counted makes its count NaN, and sets the error. */
void counters_close(const thread_counters *counters, perf_counts *total);

#endif
