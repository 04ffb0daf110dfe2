/* What the calling thread's core does: its clock, and Linux's perf events. */
#ifndef HARNESS_MACHINE_COUNTERS_H
#define HARNESS_MACHINE_COUNTERS_H

typedef enum perf_event {
    PERF_CYCLES,
    PERF_INSTRUCTIONS,
    PERF_L1_MISSES,
    PERF_LLC_MISSES,
    PERF_TLB_MISSES,
    PERF_BRANCH_MISSES,
    PERF_PAGE_FAULTS,
    PERF_TASK_CLOCK,
    PERF_EVENT_COUNT,
} perf_event;

typedef struct perf_counts {
    double counts[PERF_EVENT_COUNT];
    int errors[PERF_EVENT_COUNT]; /* the errno of an event that could not be opened */
} perf_counts;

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
