/* Runs one repetition of a case, as a series of tasks for its ranks. */
#include "runner/leader.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

#include "runner/gbench.h"

enum { MAX_CALLS = 1000000000, WANTED_SINGLE_CALLS = 100, MOST_STORES = 11 };

/* What earlier repetitions of a case found out, so that later ones need not repeat the work. */
typedef struct history {
    bench_case c;
    bool measured;
    double wall_seconds; /* per call, including untimed work such as flushing caches */
    int stores;
    output_check verified;
    problem failure;
} history;

typedef struct repetition {
    runner *r;
    history *past;
    rank_task task;
    int ranks;
    double min_time_seconds;
    double timed_share; /* the timed calls' share of the last batch's wall time */
    problem *why;
} repetition;

static int compare_histories(const void *left, const void *right) {
    return case_compare(&((const history *)left)->c, &((const history *)right)->c);
}

static history *history_of(runner *r, const bench_case *c) {
    history *fresh = allocate(1, sizeof *fresh);
    *fresh = (history){.c = *c, .stores = USUAL_STORES};
    history **found = tsearch(fresh, &r->histories, compare_histories);
    if (!found || *found != fresh) free(fresh);
    return found ? *found : NULL;
}

/* Times one batch for Google Benchmark, and gives the time of the slowest rank. Each rank reads the
 * clock itself, so sending the task and the replies is not timed. */
static bool time_on_ranks(void *context, int64_t calls, double *seconds) {
    repetition *rep = context;
    rep->task.calls = calls;
    if (!give_task(rep->r, &rep->task, TASK_TIME, rep->why)) return false;
    double wall_seconds = 1e-9;
    *seconds = 1e-9;
    for (int i = 0; i < rep->ranks; i++) {
        const batch_times *timing = &rep->r->replies[i].timing;
        *seconds = fmax(*seconds, timing->seconds);
        wall_seconds = fmax(wall_seconds, timing->wall_seconds);
    }
    rep->past->wall_seconds = wall_seconds / (double)calls;
    rep->timed_share = *seconds / wall_seconds;
    return true;
}

static int64_t calls_in(const repetition *rep, double seconds) {
    return (int64_t)fmin(fmax(ceil(seconds / rep->past->wall_seconds), 1), MAX_CALLS);
}

static bool time_once(repetition *rep, gbench_run *run) {
    int64_t calls = 0;
    double timed_seconds = rep->min_time_seconds;
    if (rep->past->wall_seconds > 0) {
        calls = calls_in(rep, rep->min_time_seconds);
    } else if (rep->task.c.cache != CACHE_WARM) {
        /* Flushing or rewriting the data between calls can take far longer than the calls. Shorten
         * the timed part so that the whole batch takes about min_time_seconds. */
        if (!time_on_ranks(rep, 1, &(double){0})) return false;
        timed_seconds *= rep->timed_share;
    }
    return gbench_repetition(time_on_ranks, rep, calls, timed_seconds, run);
}

/* The `roofline` baseline only moves a case's bytes, in the fastest way that it can find. Lists the
 * ways to try in `stores`, and returns their number. For a collective they are the values of
 * qc_store. For a kernel they are QC_HINT_* bits: none, and then each prefetch distance with and
 * without streaming stores. */
static int list_stores(const bench_case *c, int *stores) {
    static const int distances[] = {QC_PREFETCH_OFF, 256, 1 << 10, 4 << 10, 16 << 10};
    int count = 0;
    for (int store = QC_STORE_CACHED; case_is_collective(c) && store < QC_STORE_COUNT; store++)
        stores[count++] = store;
    if (count) return count;
    stores[count++] = 0;
    FOR_EACH (distance, distances, COUNT_OF(distances)) {
        const unsigned hints = qc_blocking_hints((qc_blocking){.prefetch_bytes = *distance});
        stores[count++] = (int)hints;
        stores[count++] = (int)(hints | QC_HINT_STREAM);
    }
    return count;
}

/* Finds the fastest of the ways from list_stores(). Each pass times the remaining ways and drops
 * the slower half, so that the good ones are timed most often. */
static bool find_fastest_stores(repetition *rep) {
    int stores[MOST_STORES];
    double seconds[MOST_STORES] = {0};
    repetition brief = *rep;
    brief.min_time_seconds /= 8;
    for (int count = list_stores(&rep->task.c, stores); count > 1; count = (count + 1) / 2) {
        for (int i = 0; i < count; i++) {
            gbench_run run;
            brief.task.stores = stores[i];
            /* Discard one call, which runs with the caches as the previous candidate left them. */
            if (!time_on_ranks(&brief, 1, &(double){0}) || !time_once(&brief, &run)) return false;
            const double total = seconds[i] + run.seconds;
            int place = i;
            for (; place && seconds[place - 1] > total; place--)
                seconds[place] = seconds[place - 1], stores[place] = stores[place - 1];
            seconds[place] = total, stores[place] = brief.task.stores;
        }
    }
    rep->past->stores = stores[0];
    return true;
}

/* Times calls one by one, and records their 50th and 99th percentiles, without interpolating. A
 * call's time is that of its slowest rank. */
static bool add_percentiles(repetition *rep, sample *result) {
    const size_t in_a_second = qc_min((size_t)calls_in(rep, 1), WANTED_SINGLE_CALLS);
    const size_t calls = qc_min(qc_max((size_t)result->iterations, in_a_second), MAX_SINGLE_CALLS);
    rep->task.calls = (int64_t)calls;
    if (!give_task(rep->r, &rep->task, TASK_SINGLES, rep->why)) return false;
    double slowest[MAX_SINGLE_CALLS] = {0};
    for (int i = 0; i < rep->ranks; i++)
        for (size_t call = 0; call < calls; call++)
            slowest[call] = fmax(slowest[call], rep->r->replies[i].timing.call_seconds[call]);
    qsort(slowest, calls, sizeof *slowest, compare_doubles);
    sample_set(result, METRIC_P50, slowest[qc_divide_up(calls * 50, 100) - 1] * 1e9);
    sample_set(result, METRIC_P99, slowest[qc_divide_up(calls * 99, 100) - 1] * 1e9);
    return true;
}

/* Times copying, waiting and reducing in a separate batch, as reading the clock slows calls. */
static bool add_phases(repetition *rep, sample *result) {
    if (!case_uses_windows(&rep->task.c)) return true;
    rep->task.calls = result->iterations;
    if (!give_task(rep->r, &rep->task, TASK_PHASES, rep->why)) return false;
    const qc_phases *phases = &rep->r->replies[0].timing.phases;
    const double calls = (double)result->iterations;
    sample_set(result, METRIC_COPY, (double)phases->copy_ns / calls);
    sample_set(result, METRIC_WAIT, (double)phases->wait_ns / calls);
    sample_set(result, METRIC_REDUCE, (double)phases->reduce_ns / calls);
    return true;
}

/* Events are counted in a batch of their own, since starting the counters takes system calls. */
static bool add_counters(repetition *rep, sample *result) {
    rep->task.calls = result->iterations;
    if (!give_task(rep->r, &rep->task, TASK_COUNTERS, rep->why)) return false;
    note_counters(rep->r, &rep->task, result);
    return true;
}

static bool add_time(repetition *rep, sample *result) {
    gbench_run run;
    if (!time_once(rep, &run)) return false;
    const batch_times *leading = &rep->r->replies[0].timing;
    const double busy_share = leading->cpu_seconds / fmax(leading->wall_seconds, 1e-9);
    result->seconds = run.seconds;
    result->iterations = run.iterations;
    result->cpu_seconds = leading->seconds * fmin(busy_share, 1) / (double)run.iterations;
    sample_set_nonzero(result, METRIC_CLOCK_HZ, leading->clock_hz);
    note_slowest_rank(rep->r, &rep->task.c, result);
    note_traffic(rep->r, &rep->task, result);
    return true;
}

/* For a kernel that may crash or hang, sets a time limit and tests it before it is timed. */
static bool contain(repetition *rep) {
    if (!impls[rep->task.c.impl].is_contained) return true;
    rep->task.limit_seconds = patience_seconds(&rep->r->setup, rep->min_time_seconds);
    return rep->past->measured || give_brief_task(rep->r, &rep->task, TASK_TRY, rep->why);
}

static bool repeat(repetition *rep, sample *result) {
    runner *r = rep->r;
    history *past = rep->past;
    const bench_case *c = &rep->task.c;
    const bool is_roofline = impls[c->impl].is_limit;
    /* Verify every repetition of a user's kernel, until one is wrong. Such a kernel may keep state,
     * and so go wrong only after many calls. */
    const bool checks_again = impls[c->impl].is_contained && !past->verified.wrong.count;
    rep->task.verify = !is_roofline && (!past->measured || checks_again);
    if (!prepare_case(r, &rep->task, rep->why) || !contain(rep)) return false;
    if (is_roofline && !past->measured && !find_fastest_stores(rep)) return false;
    rep->task.stores = past->stores;

    *result = (sample){0};
    if (!add_time(rep, result) || !give_task(r, &rep->task, TASK_INSPECT, rep->why)) return false;
    if (rep->task.verify) past->verified = gather_checks(r, rep->ranks);
    past->measured = true;
    if (!is_roofline) note_checks(&past->verified, result);
    note_placement(r, c, result);
    note_rates(r, c, result);
    return (!r->settings.percentiles || add_percentiles(rep, result)) &&
           (!r->settings.phases || add_phases(rep, result)) &&
           (!r->settings.counters || add_counters(rep, result));
}

bool runner_measure(runner *r, const bench_case *c, double min_time_seconds, sample *result,
                    problem *why) {
    repetition rep = {
        .r = r,
        .past = history_of(r, c),
        .task = {.c = *c},
        .ranks = operands_of(c).ranks,
        .min_time_seconds = min_time_seconds,
        .why = why,
    };
    if (!rep.past) return fail(why, "out of memory");
    if (repeat(&rep, result)) return true;
    rep.past->failure = *why;
    *result = (sample){.failure = impls[c->impl].is_contained ? rep.past->failure.text : NULL};
    return false;
}
