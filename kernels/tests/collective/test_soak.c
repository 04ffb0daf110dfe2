/* QCOLL_SOAK_CALLS, QCOLL_SOAK_EVENTS and QCOLL_SOAK_SEED set the lengths and the seed. */
#include <pthread.h>
#include <stdio.h>

#include "events.h"
#include "ranks.h"

static qc_status run_series(test_ranks *t, qc_comm *comm, int rank) {
    const series_result result = series_run(comm, &t->options[rank], *(const series *)t->argument);
    t->outcomes[rank].value = result.wrong_elements;
    return result.status;
}

static void soak(int ranks, qc_comm_options options, rank_fn *body, long calls,
                 void (*run)(test_ranks *)) {
    const series wanted = {(uint64_t)count_from_environment("QCOLL_SOAK_SEED", 1) * 100 + ranks,
                           calls, .delays = true};
    options.buffer_bytes = SERIES_BUFFER_BYTES;
    test_ranks *t = ranks_make(ranks, options, body, &wanted);
    run(t);
    assert_all(t, QC_OK, "");
    for (int rank = 0; rank < ranks; rank++)
        assert_int_equal(t->outcomes[rank].value, 0);
    ranks_free(t);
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
             i < 8 ? ranks_run_threads : ranks_run_processes);
        made += share;
    }
    printf("%ld calls, no wrong element\n", made);
}

static void whatever_befalls_a_rank_calls_are_right_or_fail(void **state) {
    (void)state;
    events_soak(NULL);
}

static void one_rank_and_the_most_ranks_work(void **state) {
    (void)state;
    soak(1, (qc_comm_options){.workers = 2}, run_series, 300, ranks_run_threads);
    soak(QC_MAX_RANKS, (qc_comm_options){0}, run_series, 12, ranks_run_threads);
}

static qc_status run_series_over_the_wrap(test_ranks *t, qc_comm *comm, int rank) {
    const uint32_t start = UINT32_MAX - 8;
    for (int worker = 0; worker < comm->windows.workers; worker++) {
        comm->counts[worker] = (qc_message_counts){start, start, .announced = start};
        /* The flags as the messages before would have left them. Zero is a value like any other. */
        qc_ring *ring = qc_window_ring(&comm->windows, rank, worker);
        for (uint32_t number = start - QC_RING_SLOTS; number != start; number++)
            ring->slots[number % QC_RING_SLOTS].flag = number + 1;
    }
    const qc_status status = run_series(t, comm, rank);
    for (int worker = 0; worker < comm->windows.workers; worker++)
        if (comm->counts[worker].published >= start)
            return qc_fail(QC_ERROR_SYSTEM, "worker %d never wrapped", worker);
    return status;
}

static void counters_survive_their_wrap_around(void **state) {
    (void)state;
    soak(2, (qc_comm_options){.workers = 2}, run_series_over_the_wrap, 300, ranks_run_threads);
    soak(3, (qc_comm_options){.workers = 2}, run_series_over_the_wrap, 300, ranks_run_threads);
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
         run_series, 100, ranks_run_threads);
    assert_true(teams > 0);
    soak(2, (qc_comm_options){.workers = 3, .parallel = run_in_turn}, run_series, 100,
         ranks_run_threads);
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
