/* QCOLL_SOAK_CALLS, QCOLL_SOAK_EVENTS and QCOLL_SOAK_SEED set the lengths and the seed. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "collective/comm.h"
#include "events.h"
#include "group.h"

static qc_status run_series(group *g, qc_comm *comm, int rank) {
    const series_result result = series_run(comm, &g->options[rank], *(const series *)g->argument);
    g->outcomes[rank].value = result.wrong_elements;
    return result.status;
}

static void soak(int ranks, qc_comm_options options, rank_fn *body, long calls,
                 void (*run)(group *)) {
    const series wanted = {(uint64_t)count_from_environment("QCOLL_SOAK_SEED", 1) * 100 + ranks,
                           calls, .delays = true};
    options.buffer_bytes = SERIES_BUFFER_BYTES;
    group *g = group_make(ranks, options, body, &wanted);
    run(g);
    assert_all(g, QC_OK, "");
    for (int rank = 0; rank < ranks; rank++)
        assert_int_equal(g->outcomes[rank].value, 0);
    group_free(g);
}

static void changing_calls_stay_right(void **state) {
    (void)state;
    /* A call costs more the more ranks make it, so they make fewer. */
    static const struct {
        int ranks, percent;
    } shares[] = {{2, 30}, {3, 25}, {4, 18}, {5, 10}, {7, 6}, {8, 6}, {13, 2}, {16, 3}};
    const long calls = count_from_environment("QCOLL_SOAK_CALLS", 6000);
    long made = 0;
    for (int i = 0; i < 16; i++) {
        const long share = calls * shares[i % 8].percent / 200;
        soak(shares[i % 8].ranks, (qc_comm_options){.workers = 1 + i % 3}, run_series, share,
             i < 8 ? group_run_threads : group_run_processes);
        made += share;
    }
    printf("%ld calls, no wrong element\n", made);
}

typedef struct event_plan {
    uint64_t seed;
    long events;
    event_tally tallies[QC_MAX_RANKS];
} event_plan;

static qc_status join_by_name(qc_comm_options *options, qc_comm **comm) {
    return qc_comm_create(options, comm);
}

static qc_status run_events(group *g, qc_comm *comm, int rank) {
    (void)comm;
    event_plan *plan = (event_plan *)g->argument;
    plan->tallies[rank] =
        events_run(join_by_name, g->options[rank], false, plan->seed, plan->events);
    return QC_OK;
}

static void whatever_befalls_a_rank_calls_are_right_or_fail(void **state) {
    (void)state;
    static const int sizes[] = {2, 2, 3, 4, 6};
    enum { SIZES = sizeof sizes / sizeof *sizes };
    event_plan *plan =
        mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    event_tally all = {0};
    for (int i = 0; i < SIZES; i++) {
        *plan = (event_plan){(uint64_t)count_from_environment("QCOLL_SOAK_SEED", 1) * 100 + i,
                             .events = count_from_environment("QCOLL_SOAK_EVENTS", 250) / SIZES};
        group *g = group_make(sizes[i], (qc_comm_options){.workers = 1 + i % 2}, run_events, plan);
        group_run_processes(g);
        assert_all(g, QC_OK, "");
        group_free(g);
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

static void one_rank_and_the_most_ranks_work(void **state) {
    (void)state;
    soak(1, (qc_comm_options){.workers = 2}, run_series, 300, group_run_threads);
    soak(QC_MAX_RANKS, (qc_comm_options){0}, run_series, 12, group_run_threads);
}

static qc_status run_series_over_the_wrap(group *g, qc_comm *comm, int rank) {
    const uint32_t start = UINT32_MAX - 20;
    for (int worker = 0; worker < comm->windows.workers; worker++) {
        comm->lanes[worker] = (qc_lane){start, start};
        /* The flags as the messages before would have left them. Zero is a value like any other. */
        qc_ring *ring = qc_window_ring(&comm->windows, rank, worker);
        for (uint32_t number = start - QC_RING_SLOTS; number != start; number++)
            ring->slots[number % QC_RING_SLOTS].flag = number + 1;
    }
    comm->reference_calls = start;
    const qc_status status = run_series(g, comm, rank);
    for (int worker = 0; worker < comm->windows.workers; worker++)
        if (comm->lanes[worker].published >= start)
            return qc_fail(QC_ERROR_SYSTEM, "lane %d never wrapped", worker);
    return status;
}

static void counters_survive_their_wrap_around(void **state) {
    (void)state;
    soak(2, (qc_comm_options){.workers = 2}, run_series_over_the_wrap, 300, group_run_threads);
    soak(3, (qc_comm_options){.workers = 2}, run_series_over_the_wrap, 300, group_run_threads);
}

static void run_in_turn(void *context, int workers, qc_task_fn *task, void *argument) {
    (void)context;
    for (int worker = 0; worker < workers; worker++)
        task(argument, worker);
}

typedef struct own_task {
    qc_task_fn *task;
    void *argument;
    int worker;
    pthread_t thread;
} own_task;

static void *run_own_task(void *argument) {
    const own_task *own = argument;
    own->task(own->argument, own->worker);
    return NULL;
}

static void run_on_new_threads(void *context, int workers, qc_task_fn *task, void *argument) {
    own_task tasks[QC_MAX_WORKERS];
    for (int worker = 0; worker < workers; worker++) {
        tasks[worker] = (own_task){.task = task, .argument = argument, .worker = worker};
        pthread_create(&tasks[worker].thread, NULL, run_own_task, &tasks[worker]);
    }
    for (int worker = 0; worker < workers; worker++)
        pthread_join(tasks[worker].thread, NULL);
    ++*(_Atomic int *)context;
}

static void a_caller_can_bring_its_own_threads(void **state) {
    (void)state;
    _Atomic int teams = 0;
    soak(3,
         (qc_comm_options){.workers = 3, .parallel = run_on_new_threads, .context = (void *)&teams},
         run_series, 100, group_run_threads);
    assert_true(teams > 0);
    soak(2, (qc_comm_options){.workers = 3, .parallel = run_in_turn}, run_series, 100,
         group_run_threads);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changing_calls_stay_right),
        cmocka_unit_test(whatever_befalls_a_rank_calls_are_right_or_fail),
        cmocka_unit_test(one_rank_and_the_most_ranks_work),
        cmocka_unit_test(counters_survive_their_wrap_around),
        cmocka_unit_test(a_caller_can_bring_its_own_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
