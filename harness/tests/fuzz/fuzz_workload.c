/* A record, from its text to the cases that replay it. */
#include "cases/options/axis_list.h"
#include "cases/workload/workload.h"
#include "fuzz.h"

static void check_replay(const request *asked, const workload *job) {
    case_list list;
    require(request_expand(asked, (host_view){0}, &list, &(problem){0}));
    for (const recorded_call *call = job->calls; call < job->calls + job->count; call++) {
        require(call->totals.calls >= 1 && call->totals.waiting_seconds <= call->totals.seconds);
        if (!call->stand_in) continue;
        require(call->stand_in->stand_in == call->stand_in);
        size_t i = 0;
        while (i < list.count && !is_recorded_call(call->stand_in, &list.cases[i]))
            i++;
        require(i < list.count);
    }
    free(list.cases);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    request asked = {.workload = input_file(data, bytes)};
    APPEND(asked.sweeps, asked.sweep_count) = allocate(1, sizeof(sweep_spec));
    workload job;
    problem why = {""};
    if (workload_open(&asked, true, &job, &why)) {
        check_replay(&asked, &job);
        workload_print(&job, "Tuning", false);
    } else {
        require(*why.text);
    }
    workload_free(&job);
    for (size_t i = 0; i < asked.sweep_count; i++) {
        sweep_clear(asked.sweeps[i]);
        free(asked.sweeps[i]);
    }
    free((void *)asked.sweeps);
    return 0;
}
