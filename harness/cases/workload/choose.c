/* Implements --workload, which replays the calls that a user's job recorded under QCOLL_RECORD.
 * This file picks the calls to replay, and turns them into the sweeps of a request. */
#include <stdlib.h>

#include "base/units.h"
#include "base/words.h"
#include "cases/axes.h"
#include "cases/options/axis_list.h"
#include "cases/workload/workload.h"

/* At most this many recorded calls are replayed, to limit how long `qcoll tune` takes. */
enum { MOST_TIMED = 32 };

static bool names_call(axis which) {
    return axis_is(which, TAG_INPUT | TAG_FORMAT | TAG_OUTPUT) || which == AXIS_OP ||
           which == AXIS_IMPL || which == AXIS_WORKERS || which == AXIS_IN_PLACE ||
           which == AXIS_ZERO_COPY || which == AXIS_SUM || which == AXIS_REDUCTION ||
           which == AXIS_SKEW;
}

bool is_recorded_call(const recorded_call *call, const bench_case *c) {
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++) {
        const bool is_set =
            axis_is(which, TAG_TUNING) && case_compare_axis(&call->c, &default_case, which);
        if ((names_call(which) || is_set) && case_compare_axis(&call->c, c, which)) return false;
    }
    return true;
}

static bool can_stand_in(const bench_case *a, const bench_case *b, double ratio) {
    return (double)a->elements <= ratio * (double)b->elements &&
           (double)b->elements <= ratio * (double)a->elements && !compare_ignoring(a, b, TAG_SIZE);
}

/* Gives each recorded call a stand-in, which is the call that is timed in its place. A stand-in
 * differs from the call only in size, and by at most a factor of `ratio`. Returns false if
 * MOST_TIMED stand-ins do not cover all calls. */
static bool choose_stand_ins(workload *job, double ratio) {
    const recorded_call *chosen[MOST_TIMED];
    size_t count = 0;
    bool covers_all = true;
    FOR_EACH (call, job->calls, job->count) {
        size_t i = 0;
        while (i < count && !can_stand_in(&chosen[i]->c, &call->c, ratio))
            i++;
        if (i == count && count < MOST_TIMED) chosen[count++] = call;
        call->stand_in = i < count ? chosen[i] : NULL;
        covers_all &= i < count;
    }
    job->size_ratio = ratio;
    return covers_all;
}

static void add_value(sweep_spec *sweep, const bench_case *c, axis which) {
    AUTO_FREE char *text = case_axis_text(c, which);
    const int64_t number = which == AXIS_PLACE ? 0 : case_axis_number(c, which);
    axis_item item = {number, number, .text = which == AXIS_PLACE ? text : NULL};
    axis_list_extend(&sweep->lists[which], &(axis_list){&item, .count = 1});
}

/* Builds the sweep that replays one call. Axes that the user gave, such as --place, override the
 * recorded values. The exception is tuning that the recorded job chose explicitly, which is kept.
 * With `compares`, tuning that the job left at `auto` is timed both at `auto` and at the user's
 * values. */
static sweep_spec *new_sweep(const request *asked, const bench_case *c, bool compares) {
    const sweep_spec *given = asked->sweeps[0];
    sweep_spec own = {0}, *sweep = allocate(1, sizeof *sweep);
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++) {
        const bool is_set = case_compare_axis(c, &default_case, which);
        const bool is_tuning = axis_is(which, TAG_TUNING),
                   is_given = request_has_axis(asked, which);
        if (which == AXIS_SHAPE || !case_has_axis(c, which)) continue;
        if (names_call(which) || (is_set && (is_tuning || !is_given))) {
            add_value(&own, c, which);
        } else if (compares && is_tuning && is_given) {
            add_value(&own, c, which);
            axis_list_extend(&own.lists[which], &given->lists[which]);
        }
    }
    sweep_override(sweep, given);
    sweep_override(sweep, &own);
    sweep_clear(&own);
    return sweep;
}

static int by_kind_and_size(const void *a, const void *b) {
    const int order = compare_ignoring(a, b, TAG_SIZE);
    return order ? order : case_compare(a, b);
}

static void make_sweeps(request *asked, const workload *job, bool compares) {
    AUTO_FREE bench_case *cases = allocate(MOST_TIMED, sizeof *cases);
    size_t count = 0;
    FOR_EACH (call, job->calls, job->count)
        if (call->stand_in == call) cases[count++] = call->c;
    qsort(cases, count, sizeof *cases, by_kind_and_size);

    sweep_spec **sweeps = NULL, *sweep = NULL;
    size_t sweep_count = 0;
    FOR_EACH (c, cases, count) {
        if (sweep && !compare_ignoring(c - 1, c, TAG_SIZE))
            add_value(sweep, c, AXIS_ELEMENTS);
        else
            APPEND(sweeps, sweep_count) = sweep = new_sweep(asked, c, compares);
    }
    sweep_clear(asked->sweeps[0]);
    free(asked->sweeps[0]);
    free((void *)asked->sweeps);
    asked->sweeps = sweeps;
    asked->sweep_count = sweep_count;
}

static bool check_request(const request *asked, problem *why) {
    if (asked->sweep_count > 1)
        return fail(why, "--workload takes a config of one section at most");
    if (asked->data.count) return fail(why, "--workload gives the calls, so leave out --data");
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++)
        if (names_call(which) && request_has_axis(asked, which))
            return fail(why, "--workload gives the calls, so leave out --%s", axis_name(which));
    return true;
}

static bool choose_rivals(request *asked, problem *why) {
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++)
        if (axis_is(which, TAG_TUNING) && request_has_axis(asked, which)) return true;
    AUTO_FREE char *algorithms = join_words(qc_algorithm_names);
    return request_set_axis(asked, AXIS_ALGORITHM, algorithms, why);
}

bool workload_open(request *asked, bool compares, workload *job, problem *why) {
    /* At most MOST_TIMED calls are replayed, so each stands in for calls of a similar size. Use the
     * smallest size ratio that gives every call a stand-in. Stop at 4: a profile's entry applies
     * only within a factor of 4 of its size. */
    static const double ratios[] = {1, 1.05, 1.1, 1.25, 1.5, 2, 4};
    *job = (workload){0};
    if (!asked->workload) return true;
    unsetenv("QCOLL_RECORD"); /* otherwise the replay would add itself to the record */
    if (!check_request(asked, why) || !workload_read(asked->workload, job, why)) return false;
    if (job->cut_short)
        say("%s: left out %zu section%s with no 'end', as after a kill or on a full disk",
            asked->workload, job->cut_short, plural(job->cut_short));
    for (size_t i = 0; i < COUNT_OF(ratios) && !choose_stand_ins(job, ratios[i]); i++)
        continue;
    if (compares && !choose_rivals(asked, why)) return false;
    make_sweeps(asked, job, compares);
    job->may_share_cores = asked->oversubscribe;
    return true;
}
