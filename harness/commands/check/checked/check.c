#include <stdlib.h>

#include "base/base.h"
#include "commands/check/checked/run.h"
#include "platform/random.h"

#define NAME(value, name, ...) name,
#define IS_SHARED(value, name, is_shared, ...) is_shared,
const char *const qc_fault_names[QC_FAULT_COUNT + 1] = {"none", QC_FAULTS(NAME)};

static bool is_alone(const qc_run *run, int rank) {
    const int *host_of = run->verdict->host_of;
    for (int other = 0; other < run->series->ranks; other++)
        if (other != rank && host_of[other] == host_of[rank]) return false;
    return true;
}

/* Chooses the rank that gets the injected bug, or QC_EVERY_RANK. Two sorts of bug go into every
 * rank: those that change something that ranks must agree on, such as slots or chunks, and those
 * that a single chosen rank might never trigger. */
static int choose_faulty_rank(qc_run *run) {
    const int ranks = run->series->ranks;
    int rank = (int)qc_random_below(&run->random, (size_t)ranks);
    /* Prefer a rank that is not alone on its host, since most bugs affect only shared memory. */
    for (int tried = 0; tried < ranks && is_alone(run, rank); tried++)
        rank = (rank + 1) % ranks;
    static const bool is_shared[QC_FAULT_COUNT] = {false, QC_FAULTS(IS_SHARED)};
    return is_shared[run->fault] ? QC_EVERY_RANK : rank;
}

/* Records a finding, and gives the current thread the lowest priority. The other threads then get
 * to make their racing accesses too, before this thread overwrites the flags that they wait for. */
static void collect(void *context, const qc_finding *finding) {
    qc_run *run = context;
    qc_findings_add(&run->findings, finding);
    qc_schedule_demote(run->schedule);
}

static int count_actors(const qc_series *series) {
    return series->ranks * (series->workers + 1);
}

static qc_status shadow_is_full(qc_run *run) {
    run->verdict->shadow_exhausted = true;
    return qc_fail(QC_ERROR_MEMORY, "shadow memory reached its limit");
}

static qc_status set_up(qc_run *run, size_t shadow_limit_bytes) {
    const qc_series *series = run->series;
    const int actors = count_actors(series), threads = series->ranks * series->workers;
    run->shadow = qc_shadow_create(actors, shadow_limit_bytes, collect, run);
    if (!run->shadow) return shadow_is_full(run);
    const qc_status status = qc_ranks_open(&run->ranks, series, run->verdict->steps,
                                           run->verdict->host_of, qc_run_workers);
    if (status) return status;

    run->values = qc_draw_values(qc_random_next(&run->random));
    /* Room for the expected results of two calls; the + 1 avoids a size of 0. */
    run->results = calloc(2, run->ranks.largest_result_bytes + 1);
    run->schedule = qc_schedule_create(threads, qc_random_next(&run->random));
    run->actors = allocate((size_t)actors, sizeof(qc_actor));
    run->acting = allocate((size_t)threads, sizeof(qc_actor *));
    if (!run->results || !run->schedule)
        return qc_fail(QC_ERROR_MEMORY, "cannot allocate %d threads and their results", threads);

    for (int rank = 0; rank < series->ranks; rank++) {
        qc_shadow_add_region(run->shadow, qc_ranks_windows(&run->ranks, rank)->used_bytes);
        qc_shadow_add_region(run->shadow, run->ranks.private_bytes);
        for (int worker = QC_CALLER; worker < series->workers; worker++) {
            qc_actor *actor = qc_actor_of(run, rank, worker);
            actor->thread = (int)(actor - run->actors);
            actor->party = (qc_party){rank, worker, .chunk = QC_NO_CHUNK, .action = "calls"};
        }
    }
    return QC_OK;
}

/* Called when all threads are blocked. If a worker has been paused to test timeouts, the first call
 * makes its peers time out, and the second resumes the worker. Otherwise the threads are
 * deadlocked. */
static void unblock(qc_run *run) {
    qc_stall_phase *phase = &run->stall.phase;
    if (*phase == QC_STALLED || *phase == QC_TIMED_OUT) {
        *phase = *phase == QC_STALLED ? QC_TIMED_OUT : QC_RESUMED;
    } else {
        for (int i = 0; !run->abandoned && i < count_actors(run->series); i++)
            if (run->actors[i].waits_for) qc_note_deadlock(run, &run->actors[i]);
        run->abandoned = true;
    }
    qc_schedule_wake(run->schedule, QC_EVERY_CHANNEL);
}

static void make_calls(qc_run *run, uint32_t first, uint32_t last) {
    const qc_series *series = run->series;
    run->first_call = first;
    run->last_call = last;
    for (int rank = 0; rank < series->ranks; rank++)
        qc_schedule_start(run->schedule, rank * series->workers, qc_run_caller,
                          qc_actor_of(run, rank, QC_CALLER));
    while (!qc_schedule_run(run->schedule))
        unblock(run);
}

/* Draws which rank is paused to cause a timeout, and at which memory access. Its peers are sure to
 * time out only if the pause comes before it signals them, so early accesses are favoured. With
 * `is_first`, the rank is paused at its very first access. */
static qc_stall draw_stall(qc_run *run, bool is_first) {
    enum { EARLY_ACCESSES = 8 };
    const size_t ranks = (size_t)run->series->ranks;
    qc_stall stall = {QC_STALL_AHEAD, .rank = (int)qc_random_below(&run->random, ranks)};
    if (is_first) return stall;
    stall.at_foreign_read = qc_random_below(&run->random, 3);
    /* The rank pauses after stall.countdown accesses. With at_foreign_read, only accesses to other
     * ranks' data count. `in_chunk` is roughly how many are counted in one chunk. */
    const size_t in_chunk = stall.at_foreign_read ? ranks - 1 : 8 * ranks;
    const bool early = !stall.at_foreign_read && !qc_random_below(&run->random, 3);
    const size_t accesses = early ? EARLY_ACCESSES : in_chunk << qc_random_below(&run->random, 2);
    stall.countdown = qc_random_below(&run->random, accesses);
    return stall;
}

/* Models all callers destroying their communicator, meeting at a barrier, and creating it again. */
static void rejoin(qc_run *run) {
    int callers[QC_MAX_RANKS];
    for (int rank = 0; rank < run->ranks.count; rank++)
        callers[rank] = qc_actor_of(run, rank, QC_CALLER)->thread;
    qc_shadow_barrier(run->shadow, callers, run->ranks.count);
    qc_ranks_renew(&run->ranks);
}

static qc_status run_series(qc_run *run) {
    qc_current_run = run;
    make_calls(run, 1, (uint32_t)run->series->calls);
    for (uint32_t call = (uint32_t)run->series->calls + 1;
         call == run->verdict->calls_made + 1 && call <= qc_series_length(run->series); call++) {
        rejoin(run);
        run->stall = draw_stall(run, call == run->series->calls + 1);
        make_calls(run, call, call);
    }
    qc_current_run = NULL;

    run->verdict->shadow_bytes = qc_shadow_peak_bytes(run->shadow);
    if (qc_shadow_exhausted(run->shadow)) return shadow_is_full(run);
    if (run->failure) return qc_fail(run->failure, "%s", run->message);
    qc_explain_hazards(run);
    return QC_OK;
}

static void tear_down(qc_run *run) {
    free(run->acting);
    free(run->actors);
    qc_schedule_destroy(run->schedule);
    free(run->results);
    inputs_free(&run->values);
    qc_ranks_close(&run->ranks);
    qc_shadow_destroy(run->shadow);
}

qc_status qc_check(const qc_series *series, qc_fault fault, size_t shadow_limit_bytes,
                   qc_verdict *verdict) {
    *verdict = (qc_verdict){.steps = allocate(qc_series_length(series), sizeof(qc_step))};

    /* Mix the ranks, workers and protocol into the seed, so that each series draws different
     * calls. */
    qc_run run = {series, verdict, fault, .random = series->seed};
    const int kind = (series->workers * (QC_MAX_RANKS + 1) + series->ranks) * 2 + series->protocol;
    run.random = qc_random_next(&run.random) ^ (uint64_t)kind;
    qc_series_deal(series, &run.random, verdict->host_of);
    qc_series_draw(series, &run.random, verdict->steps);
    verdict->faulty_rank = choose_faulty_rank(&run);

    qc_status status = set_up(&run, shadow_limit_bytes);
    if (!status) status = run_series(&run);
    tear_down(&run);
    return status;
}

void qc_verdict_free(qc_verdict *verdict) {
    free(verdict->steps);
    verdict->steps = NULL;
}
