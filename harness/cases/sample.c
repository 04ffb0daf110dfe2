#include "cases/sample.h"

const perf_event_info perf_events[PERF_EVENT_COUNT] = {
    [PERF_CYCLES] = {"perf_cycles", "cycles"},
    [PERF_INSTRUCTIONS] = {"perf_instructions", "instructions"},
    [PERF_L1_MISSES] = {"perf_l1_misses", "L1 misses"},
    [PERF_LLC_MISSES] = {"perf_llc_misses", "LLC misses"},
    [PERF_TLB_MISSES] = {"perf_tlb_misses", "TLB misses"},
    [PERF_BRANCH_MISSES] = {"perf_branch_misses", "branch misses"},
    [PERF_PAGE_FAULTS] = {"perf_page_faults", "page faults"},
    [PERF_TASK_CLOCK] = {"perf_task_clock_ns", "CPU ns"},
};
