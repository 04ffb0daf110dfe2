/* Measures the calling thread's core: its clock rate, and Linux's perf events. */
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

/* Measures the core's clock rate, in about 50 us. Returns 0 on an unsupported CPU. */
double measure_clock_hz(void);

/* The open perf event counters of one thread. They count only events in user space. */
typedef struct thread_counters {
    int files[PERF_EVENT_COUNT]; /* a descriptor, or minus the errno if opening failed */
} thread_counters;

/* counters_open() opens counters for the calling thread. They count only between that thread's
 * calls to counters_start() and counters_stop(). */
thread_counters counters_open(void);
void counters_start(void);
void counters_stop(void);

/* Closes the counters, and adds their counts to `total`. The total of an event that could not be
 * counted becomes NaN. */
void counters_close(const thread_counters *counters, perf_counts *total);

#endif
