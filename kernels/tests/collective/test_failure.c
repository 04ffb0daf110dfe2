/* Ranks that die, hang or never come. QCOLL_KILLS sets the number of random kills. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/random.h"
#include "platform/socket.h"
#include "platform/wait.h"
#include "ranks.h"

enum { LONG_MS = 60000, SHORT_MS = 150, ELEMENTS = 1 << 16 };

static qc_status reduce_until_broken(test_ranks *t, qc_comm *comm, int rank) {
    static float values[ELEMENTS];
    const qc_call call = {sizeof call,           ELEMENTS, values, NULL, values, QC_FP32,
                          .output_type = QC_FP32};
    __atomic_store_n(&t->outcomes[rank].value, 1, __ATOMIC_RELAXED);
    qc_status status;
    while (!(status = qc_all_reduce(comm, &call)))
        continue;
    return qc_barrier(comm) == status ? status : QC_OK; /* later calls fail the same way */
}

static void await_running(test_ranks *t) {
    for (int rank = 0; rank < t->ranks; rank++)
        while (!__atomic_load_n(&t->outcomes[rank].value, __ATOMIC_RELAXED))
            qc_pause_ns(QC_MILLISECOND_NS);
}

static int count_entries(const char *path, const char *part) {
    DIR *folder = opendir(path);
    int count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += strstr(entry->d_name, part) != NULL;
    if (folder) closedir(folder);
    return count;
}

static void assert_name_is_free(const char *name) {
    const int listener = qc_socket_listen(name);
    assert_true(listener >= 0);
    close(listener);
}

static void a_rank_killed_at_any_moment_leaves_nothing(void **state) {
    (void)state;
    uint64_t seed = 1;
    long while_joining = 0;
    const long kills = count_from_environment("QCOLL_KILLS", 20);
    /* One name for all, so each round also shows that the last one let go of it. */
    test_ranks *t = ranks_make(3, (qc_comm_options){.workers = 2, .timeout_ms = 400},
                               reduce_until_broken, NULL);
    for (long round = 0; round < kills; round++) {
        const int victim = (int)qc_random_below(&seed, 3);
        for (int i = 0; i < 3; i++)
            ranks_fork(t, (int)(round + i) % 3);
        if (round % 2) await_running(t);
        qc_pause_ns((int64_t)qc_random_below(&seed, 12 * QC_MILLISECOND_NS));
        kill(t->processes[victim], SIGKILL);

        for (int rank = 0; rank < 3; rank++)
            ranks_reap(t, rank);
        const bool had_joined = t->outcomes[victim].value;
        while_joining += !had_joined;
        char words[32];
        snprintf(words, sizeof words, "rank %d has died", victim);
        for (int rank = 0; rank < 3; rank++) {
            const outcome *result = &t->outcomes[rank];
            if (rank == victim) continue;
            if (had_joined && result->value) assert_outcome(t, rank, QC_ERROR_PEER_LOST, words);
            assert_in_range(result->status, QC_ERROR_TIMEOUT, QC_ERROR_PEER_LOST);
        }
        assert_name_is_free(t->name);
    }
    assert_true(wait(NULL) < 0 && errno == ECHILD);
    assert_int_equal(count_entries("/dev/shm", "qcoll"), 0);
    printf("%ld kills, %ld of them while joining\n", kills, while_joining);
    ranks_free(t);
}

static void a_dead_rank_is_named_long_before_the_deadline(void **state) {
    (void)state;
    test_ranks *t =
        ranks_make(3, (qc_comm_options){.timeout_ms = LONG_MS}, reduce_until_broken, NULL);
    for (int rank = 0; rank < 3; rank++)
        ranks_fork(t, rank);
    await_running(t);
    /* Rank 2 waits for rank 0, which is alive but stopped, and must notice all the same. */
    kill(t->processes[0], SIGSTOP);
    kill(t->processes[1], SIGKILL);
    const int64_t killed_ns = qc_now_ns();
    ranks_reap(t, 2);
    printf("noticed after %.0f ms\n", (double)(qc_now_ns() - killed_ns) / QC_MILLISECOND_NS);
    kill(t->processes[0], SIGCONT);
    ranks_reap(t, 0);
    ranks_reap(t, 1);
    assert_outcome(t, 0, QC_ERROR_PEER_LOST, "rank 1 has died");
    assert_outcome(t, 2, QC_ERROR_PEER_LOST, "rank 1 has died");
    ranks_free(t);
}

static void a_stuck_rank_is_named_at_the_deadline(void **state) {
    (void)state;
    test_ranks *t = ranks_make(3, (qc_comm_options){.timeout_ms = 1000}, reduce_until_broken, NULL);
    for (int rank = 0; rank < 3; rank++)
        ranks_fork(t, rank);
    await_running(t);
    kill(t->processes[1], SIGSTOP);
    ranks_reap(t, 0);
    ranks_reap(t, 2);
    kill(t->processes[1], SIGCONT);
    ranks_reap(t, 1);
    assert_all(t, QC_ERROR_TIMEOUT, "rank 1 did not answer within 1000 ms");

    t->body = NULL;
    ranks_run_processes(t);
    assert_all(t, QC_OK, "");
    ranks_free(t);
}

static qc_status meet_after_a_pause(test_ranks *t, qc_comm *comm, int rank) {
    __atomic_store_n(&t->outcomes[rank].value, 1, __ATOMIC_RELAXED);
    while (rank == 1 && __atomic_load_n(&t->outcomes[1].value, __ATOMIC_RELAXED) == 1)
        qc_pause_ns(QC_MILLISECOND_NS);
    return qc_barrier(comm);
}

static void stop_for_longer_than_the_timeout(const test_ranks *t, int rank) {
    qc_pause_ns(2 * QC_POLL_NS);
    kill(t->processes[rank], SIGSTOP);
    qc_pause_ns(t->options[rank].timeout_ms * QC_MILLISECOND_NS);
    kill(t->processes[rank], SIGCONT);
    qc_pause_ns(2 * QC_POLL_NS);
}

static void time_for_which_a_rank_was_stopped_is_not_held_against_its_peers(void **state) {
    (void)state;
    test_ranks *t = ranks_make(2, (qc_comm_options){.timeout_ms = 1500}, meet_after_a_pause, NULL);
    ranks_fork(t, 0);
    stop_for_longer_than_the_timeout(t, 0); /* while it joins */
    ranks_fork(t, 1);
    await_running(t);
    stop_for_longer_than_the_timeout(t, 0); /* and in a call */
    __atomic_store_n(&t->outcomes[1].value, 2, __ATOMIC_RELAXED);
    ranks_reap(t, 0);
    ranks_reap(t, 1);
    assert_all(t, QC_OK, "");
    ranks_free(t);
}

static qc_status leave_if_last(test_ranks *t, qc_comm *comm, int rank) {
    return rank == t->ranks - 1 ? QC_OK : qc_barrier(comm);
}

static void a_rank_that_left_is_named(void **state) {
    (void)state;
    const int descriptors = count_entries("/proc/self/fd", "");
    test_ranks *t = ranks_make(3, (qc_comm_options){.timeout_ms = LONG_MS}, leave_if_last, NULL);
    ranks_run_threads(t);
    assert_outcome(t, 0, QC_ERROR_PEER_LOST, "rank 2 has left");
    assert_outcome(t, 1, QC_ERROR_PEER_LOST, "rank 2 has left");
    assert_int_equal(count_entries("/proc/self/fd", ""), descriptors);
    ranks_free(t);
}

static void ranks_that_never_come_are_named(void **state) {
    (void)state;
    test_ranks *t = ranks_make(4, (qc_comm_options){.timeout_ms = 1000}, NULL, NULL);
    t->options[0].timeout_ms = LONG_MS;
    t->ranks = 2;
    ranks_run_threads(t);
    assert_all(t, QC_ERROR_TIMEOUT, "ranks 2, 3 did not join");

    t->options[1].timeout_ms = SHORT_MS;
    ranks_fork(t, 1);
    ranks_reap(t, 1);
    assert_outcome(t, 1, QC_ERROR_TIMEOUT, "rank 0 has not joined");
    ranks_free(t);
}

static void a_second_rank_of_one_number_is_turned_away(void **state) {
    (void)state;
    test_ranks *t = ranks_make(4, (qc_comm_options){.timeout_ms = LONG_MS}, NULL, NULL);
    for (int rank = 0; rank < 4; rank++)
        t->options[rank].ranks = 3;
    t->options[3].rank = 1;
    ranks_fork(t, 0);
    ranks_fork(t, 1);
    ranks_fork(t, 3);
    const int refused = wait(NULL) == t->processes[1] ? 1 : 3;
    ranks_fork(t, 2);
    while (wait(NULL) > 0)
        continue;
    for (int rank = 0; rank < 4; rank++)
        assert_outcome(t, rank, rank == refused ? QC_ERROR_ARGUMENT : QC_OK,
                       rank == refused ? "already has a rank 1" : "");
    ranks_free(t);
}

static bool once_running(void *context) {
    return __atomic_load_n(&((test_ranks *)context)->outcomes[0].value, __ATOMIC_RELAXED);
}

static qc_status wait_in_vain(test_ranks *t, qc_comm *comm, int rank) {
    if (rank == 0) return reduce_until_broken(t, comm, rank);
    while (__atomic_load_n(&t->outcomes[0].status, __ATOMIC_RELAXED) != QC_ERROR_INTERRUPTED)
        qc_pause_ns(QC_MILLISECOND_NS);
    return qc_barrier(comm) ? qc_barrier(comm) : QC_OK;
}

static void a_wait_can_be_interrupted(void **state) {
    (void)state;
    test_ranks *t = ranks_make(2, (qc_comm_options){.timeout_ms = LONG_MS}, wait_in_vain, NULL);
    t->options[0].interrupt = once_running;
    t->options[0].context = t;
    ranks_run_processes(t);
    assert_outcome(t, 0, QC_ERROR_INTERRUPTED, "rank 0 was interrupted");
    assert_int_not_equal(t->outcomes[1].status, QC_OK);

    qc_comm *comm;
    assert_int_equal(qc_comm_create(&t->options[0], &comm), QC_ERROR_INTERRUPTED);
    assert_null(comm);
    ranks_free(t);
}

static long cpu_ms(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

static qc_status idle(test_ranks *t, qc_comm *comm, int rank) {
    const long before_ms = cpu_ms();
    if (rank == 0) qc_pause_ns(400 * QC_MILLISECOND_NS);
    const qc_status status = qc_barrier(comm);
    t->outcomes[rank].value = cpu_ms() - before_ms;
    return status;
}

static void waiting_and_idle_threads_sleep(void **state) {
    (void)state;
    for (int workers = 1; workers <= 2; workers++) {
        test_ranks *t = ranks_make(2, (qc_comm_options){.workers = workers}, idle, NULL);
        ranks_run_processes(t);
        assert_all(t, QC_OK, "");
        assert_in_range(t->outcomes[0].value + t->outcomes[1].value, 0, 150);
        ranks_free(t);
    }
}

typedef struct joiner {
    qc_comm_options options;
    qc_windows windows;
    qc_meeting meeting;
    bool has_opened;
} joiner;

static bool once_opened(void *context) {
    return ((const joiner *)context)->has_opened;
}

static qc_status open_windows(joiner *j) {
    qc_packed_tuning received = {0};
    qc_settle_options(&j->options);
    const qc_status status =
        qc_windows_open(&j->windows, &j->meeting, &j->options, (qc_packed_tuning){"", 1}, &received,
                        &(qc_warnings){0});
    free(received.start);
    j->has_opened = true;
    return status;
}

static void *join_and_give_up(void *argument) {
    joiner *j = argument;
    qc_windows_confirm(&j->windows, &j->meeting, open_windows(j));
    qc_windows_close(&j->windows);
    return NULL;
}

/* Rank 1 has said that it is ready, so rank 0 joins, and must not wait for it in a call. */
static void a_rank_that_gives_up_in_the_last_step_has_left(void **state) {
    (void)state;
    char name[32];
    snprintf(name, sizeof name, "last-step-%d", getpid());
    joiner first = {.options = {.name = name, .ranks = 2}}, second = first;
    second.options.rank = 1;
    second.options.interrupt = once_opened;
    second.options.context = &second;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, join_and_give_up, &second), 0);
    const qc_status status = open_windows(&first);
    pthread_join(thread, NULL);
    assert_int_equal(qc_windows_confirm(&first.windows, &first.meeting, status), QC_OK);
    assert_int_equal(qc_window_header(&first.windows, 1)->state, QC_LEFT);
    qc_windows_close(&first.windows);
}

static void a_shortage_of_memory_is_an_error_on_every_rank(void **state) {
    (void)state;
    test_ranks *t = ranks_make(16, (qc_comm_options){.buffer_bytes = (size_t)1 << 40}, NULL, NULL);
    ranks_run_threads(t);
    assert_all(t, QC_ERROR_MEMORY, "MiB of shared memory");
    ranks_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_killed_at_any_moment_leaves_nothing),
        cmocka_unit_test(a_dead_rank_is_named_long_before_the_deadline),
        cmocka_unit_test(a_stuck_rank_is_named_at_the_deadline),
        cmocka_unit_test(time_for_which_a_rank_was_stopped_is_not_held_against_its_peers),
        cmocka_unit_test(a_rank_that_left_is_named),
        cmocka_unit_test(ranks_that_never_come_are_named),
        cmocka_unit_test(a_second_rank_of_one_number_is_turned_away),
        cmocka_unit_test(a_wait_can_be_interrupted),
        cmocka_unit_test(a_rank_that_gives_up_in_the_last_step_has_left),
        cmocka_unit_test(waiting_and_idle_threads_sleep),
        cmocka_unit_test(a_shortage_of_memory_is_an_error_on_every_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
