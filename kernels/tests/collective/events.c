#include "events.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/random.h"
#include "platform/wait.h"
#include "ranks.h"

#define SHORT_TIMEOUT_NS (8 * QC_MILLISECOND_NS)

typedef enum event_kind {
    LATE,        /* for a call, until its peers have timed out */
    STALL,       /* likewise, but inside a call, just before a kernel */
    INTERRUPTED, /* as STALL, but the next rank's wait is interrupted */
    LEAVE,
    FORK, /* and the child abuses the handle, which must do no harm at all */
    EVENT_KINDS,
} event_kind;

static struct {
    qc_comm *comm;
    event_kind kind;
    bool is_mine, interrupts;
    long call; /* that it befalls */
    int kernels_before_stall;
    _Atomic int countdown;
    long faults;
} event;

static void stall(void) {
    qc_pause_ns(3 * SHORT_TIMEOUT_NS);
}

static void stalling_copy(void *out, const void *in, size_t bytes, unsigned hints) {
    if (event.countdown-- == 1) stall();
    event.comm->kernels->copy(out, in, bytes, hints);
}

#define STALLING_REDUCE(type, encoding, ...)                                                       \
    static void reduce_##encoding##_##type(void *out, const qc_source *inputs, int count,          \
                                           size_t elements, uint32_t group, unsigned hints) {      \
        if (event.countdown-- == 1) stall();                                                       \
        event.comm->kernels->reduce[encoding][type](out, inputs, count, elements, group, hints);   \
    }
#define SET_REDUCE(type, encoding, ...) kernels.reduce[encoding][type] = reduce_##encoding##_##type;
#define EACH_INPUT(X, type) QC_FLOAT_ROWS(X, type) QC_EACH_QUANTIZED(X, type)
#define EACH_REDUCE(X) EACH_INPUT(X, QC_FP32) EACH_INPUT(X, QC_FP16) EACH_INPUT(X, QC_BF16)

EACH_REDUCE(STALLING_REDUCE)

static qc_kernels stalling_kernels(void) {
    qc_kernels kernels = *event.comm->kernels;
    kernels.copy = stalling_copy;
    EACH_REDUCE(SET_REDUCE)
    return kernels;
}

static void fork_and_abuse(void) {
    const pid_t child = fork();
    if (!child) {
        memset(qc_comm_buffer(event.comm), 0x7F, SERIES_BUFFER_BYTES);
        const bool refused = qc_barrier(event.comm) && strstr(qc_last_error(), "fork");
        qc_comm_destroy(event.comm);
        _exit(!refused);
    }
    int status = -1;
    waitpid(child, &status, 0);
    event.faults += status != 0;
}

static void before_call(long index) {
    if (index != event.call) return;
    if (event.kind != FORK) event.comm->windows.timeout_ns = SHORT_TIMEOUT_NS;
    if (!event.is_mine) return;
    if (event.kind == LATE) stall();
    if (event.kind == FORK) fork_and_abuse();
    if (event.kind == STALL || event.kind == INTERRUPTED)
        event.countdown = 1 + event.kernels_before_stall;
}

static bool is_interrupted(void *context) {
    (void)context;
    return event.interrupts && event.comm && event.comm->windows.timeout_ns == SHORT_TIMEOUT_NS;
}

static void draw_event(const qc_comm_options *options, uint64_t *seed) {
    event.comm = NULL;
    event.kind = (event_kind)qc_random_below(seed, EVENT_KINDS);
    const int rank = (int)qc_random_below(seed, (size_t)options->ranks);
    event.is_mine = rank == options->rank;
    event.interrupts = event.kind == INTERRUPTED && (rank + 1) % options->ranks == options->rank;
    event.call = (long)qc_random_below(seed, 4);
    event.kernels_before_stall = (int)qc_random_below(seed, 1 + qc_random_below(seed, 6));
    event.countdown = 0;
    event.faults = 0;
}

static void live_through_event(const qc_comm_options *options, series calls, event_tally *tally) {
    const qc_kernels kernels = stalling_kernels();
    calls.overrides.kernels = &kernels;
    calls.before_call = before_call;
    calls.calls = event.call + (event.kind == LEAVE && event.is_mine ? 0 : 4);
    const series_result result = series_run(event.comm, options, calls);

    const bool has_cause = event.kind != FORK && result.status >= QC_ERROR_TIMEOUT &&
                           result.status != QC_ERROR_MISMATCH;
    if (result.status && !has_cause) {
        fprintf(stderr, "rank %d, event %d: %s\n", options->rank, event.kind, qc_last_error());
        event.faults++;
    }
    tally->events++;
    tally->right_calls += result.right_calls;
    tally->errors += result.status != QC_OK;
    tally->faults += event.faults + result.wrong_elements;
}

event_tally events_run(join_fn *join, qc_comm_options options, const qc_custom_algorithm *algorithm,
                       uint64_t seed, long events) {
    options.buffer_bytes = SERIES_BUFFER_BYTES;
    options.interrupt = is_interrupted;
    event_tally tally = {0};
    while (tally.events < events) {
        draw_event(&options, &seed);
        const series calls = {qc_random_next(&seed), .overrides = {.algorithm = algorithm}};
        qc_comm *comm;
        if (join(&options, &comm)) {
            fprintf(stderr, "rank %d cannot join again: %s\n", options.rank, qc_last_error());
            tally.faults++;
            break;
        }
        event.comm = comm;
        live_through_event(&options, calls, &tally);
        qc_comm_destroy(comm);
    }
    return tally;
}

typedef struct event_plan {
    uint64_t seed;
    const qc_custom_algorithm *algorithm;
    long events;
    event_tally tallies[QC_MAX_RANKS];
} event_plan;

static qc_status join_by_name(qc_comm_options *options, qc_comm **comm) {
    return qc_comm_create(options, comm);
}

static qc_status run_events(test_ranks *t, qc_comm *comm, int rank) {
    (void)comm;
    event_plan *plan = (event_plan *)t->argument;
    plan->tallies[rank] =
        events_run(join_by_name, t->options[rank], plan->algorithm, plan->seed, plan->events);
    return QC_OK;
}

void events_soak(const qc_custom_algorithm *algorithm) {
    static const int sizes[] = {2, 2, 3, 4, 6};
    enum { SIZES = sizeof sizes / sizeof *sizes };
    event_plan *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    event_tally all = {0};
    for (int i = 0; i < SIZES; i++) {
        *plan = (event_plan){(uint64_t)count_from_environment("QCOLL_SOAK_SEED", 1) * 100 + i,
                             algorithm,
                             .events = count_from_environment("QCOLL_SOAK_EVENTS", 250) / SIZES};
        test_ranks *t =
            ranks_make(sizes[i], (qc_comm_options){.workers = 1 + i % 2}, run_events, plan);
        ranks_run_processes(t);
        assert_all(t, QC_OK, "");
        ranks_free(t);
        all.events += plan->tallies[0].events;
        for (const event_tally *one = plan->tallies; one < plan->tallies + sizes[i]; one++) {
            assert_int_equal(one->faults, 0);
            assert_int_equal(one->events, plan->events);
            all.right_calls += one->right_calls;
            all.errors += one->errors;
        }
    }
    munmap(plan, sizeof *plan);
    assert_true(all.errors > all.events / 2); /* or the events would have missed */
    printf("%ld events: %ld right calls, %ld errors, no wrong element\n", all.events,
           all.right_calls, all.errors);
}
