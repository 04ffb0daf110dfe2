/* Ranks that die, hang or never come. QCOLL_KILLS sets the number of random kills. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "group.h"
#include "platform/random.h"
#include "platform/socket.h"
#include "platform/wait.h"

enum { LONG_MS = 60000, SHORT_MS = 150, ELEMENTS = 1 << 16 };

static qc_status reduce_until_broken(group *g, qc_comm *comm, int rank) {
    static float values[ELEMENTS];
    const qc_call call = {sizeof call,           ELEMENTS, values, NULL, values, QC_FP32,
                          .output_type = QC_FP32};
    __atomic_store_n(&g->outcomes[rank].value, 1, __ATOMIC_RELAXED);
    qc_status status;
    while (!(status = qc_all_reduce(comm, &call)))
        continue;
    return qc_barrier(comm) == status ? status : QC_OK; /* later calls fail the same way */
}

static void await_running(group *g) {
    for (int rank = 0; rank < g->ranks; rank++)
        while (!__atomic_load_n(&g->outcomes[rank].value, __ATOMIC_RELAXED))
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
    group *g = group_make(3, (qc_comm_options){.workers = 2, .timeout_ms = 400},
                          reduce_until_broken, NULL);
    for (long round = 0; round < kills; round++) {
        const int victim = (int)qc_random_below(&seed, 3);
        for (int i = 0; i < 3; i++)
            group_fork(g, (int)(round + i) % 3);
        if (round % 2) await_running(g);
        qc_pause_ns((int64_t)qc_random_below(&seed, 12 * QC_MILLISECOND_NS));
        kill(g->processes[victim], SIGKILL);

        for (int rank = 0; rank < 3; rank++)
            group_reap(g, rank);
        const bool had_joined = g->outcomes[victim].value;
        while_joining += !had_joined;
        char words[32];
        snprintf(words, sizeof words, "rank %d has died", victim);
        for (int rank = 0; rank < 3; rank++) {
            const outcome *result = &g->outcomes[rank];
            if (rank == victim) continue;
            if (had_joined && result->value) assert_outcome(g, rank, QC_ERROR_PEER_LOST, words);
            assert_in_range(result->status, QC_ERROR_TIMEOUT, QC_ERROR_PEER_LOST);
        }
        assert_name_is_free(g->name);
    }
    assert_true(wait(NULL) < 0 && errno == ECHILD);
    assert_int_equal(count_entries("/dev/shm", "qcoll"), 0);
    printf("%ld kills, %ld of them while joining\n", kills, while_joining);
    group_free(g);
}

static void a_dead_rank_is_named_long_before_the_deadline(void **state) {
    (void)state;
    group *g = group_make(3, (qc_comm_options){.timeout_ms = LONG_MS}, reduce_until_broken, NULL);
    for (int rank = 0; rank < 3; rank++)
        group_fork(g, rank);
    await_running(g);
    /* Rank 2 waits for rank 0, which is alive but stopped, and must notice all the same. */
    kill(g->processes[0], SIGSTOP);
    kill(g->processes[1], SIGKILL);
    const int64_t killed_ns = qc_now_ns();
    group_reap(g, 2);
    printf("noticed after %.0f ms\n", (double)(qc_now_ns() - killed_ns) / QC_MILLISECOND_NS);
    kill(g->processes[0], SIGCONT);
    group_reap(g, 0);
    group_reap(g, 1);
    assert_outcome(g, 0, QC_ERROR_PEER_LOST, "rank 1 has died");
    assert_outcome(g, 2, QC_ERROR_PEER_LOST, "rank 1 has died");
    group_free(g);
}

static void a_stuck_rank_is_named_at_the_deadline(void **state) {
    (void)state;
    group *g = group_make(3, (qc_comm_options){.timeout_ms = 1000}, reduce_until_broken, NULL);
    for (int rank = 0; rank < 3; rank++)
        group_fork(g, rank);
    await_running(g);
    kill(g->processes[1], SIGSTOP);
    group_reap(g, 0);
    group_reap(g, 2);
    kill(g->processes[1], SIGCONT);
    group_reap(g, 1);
    assert_all(g, QC_ERROR_TIMEOUT, "rank 1 did not answer within 1000 ms");

    g->body = NULL;
    group_run_processes(g);
    assert_all(g, QC_OK, "");
    group_free(g);
}

static qc_status meet_after_a_pause(group *g, qc_comm *comm, int rank) {
    __atomic_store_n(&g->outcomes[rank].value, 1, __ATOMIC_RELAXED);
    while (rank == 1 && __atomic_load_n(&g->outcomes[1].value, __ATOMIC_RELAXED) == 1)
        qc_pause_ns(QC_MILLISECOND_NS);
    return qc_barrier(comm);
}

static void stop_for_longer_than_the_timeout(const group *g, int rank) {
    qc_pause_ns(2 * QC_POLL_NS);
    kill(g->processes[rank], SIGSTOP);
    qc_pause_ns(g->options[rank].timeout_ms * QC_MILLISECOND_NS);
    kill(g->processes[rank], SIGCONT);
    qc_pause_ns(2 * QC_POLL_NS);
}

static void time_for_which_a_rank_was_stopped_is_not_held_against_its_peers(void **state) {
    (void)state;
    group *g = group_make(2, (qc_comm_options){.timeout_ms = 1500}, meet_after_a_pause, NULL);
    group_fork(g, 0);
    stop_for_longer_than_the_timeout(g, 0); /* while it joins */
    group_fork(g, 1);
    await_running(g);
    stop_for_longer_than_the_timeout(g, 0); /* and in a call */
    __atomic_store_n(&g->outcomes[1].value, 2, __ATOMIC_RELAXED);
    group_reap(g, 0);
    group_reap(g, 1);
    assert_all(g, QC_OK, "");
    group_free(g);
}

static qc_status leave_if_last(group *g, qc_comm *comm, int rank) {
    return rank == g->ranks - 1 ? QC_OK : qc_barrier(comm);
}

static void a_rank_that_left_is_named(void **state) {
    (void)state;
    const int descriptors = count_entries("/proc/self/fd", "");
    group *g = group_make(3, (qc_comm_options){.timeout_ms = LONG_MS}, leave_if_last, NULL);
    group_run_threads(g);
    assert_outcome(g, 0, QC_ERROR_PEER_LOST, "rank 2 has left");
    assert_outcome(g, 1, QC_ERROR_PEER_LOST, "rank 2 has left");
    assert_int_equal(count_entries("/proc/self/fd", ""), descriptors);
    group_free(g);
}

static void ranks_that_never_come_are_named(void **state) {
    (void)state;
    group *g = group_make(4, (qc_comm_options){.timeout_ms = 1000}, NULL, NULL);
    g->options[0].timeout_ms = LONG_MS;
    g->ranks = 2;
    group_run_threads(g);
    assert_all(g, QC_ERROR_TIMEOUT, "ranks 2, 3 did not join");

    g->options[1].timeout_ms = SHORT_MS;
    group_fork(g, 1);
    group_reap(g, 1);
    assert_outcome(g, 1, QC_ERROR_TIMEOUT, "rank 0 has not joined");
    group_free(g);
}

static void a_second_rank_of_one_number_is_turned_away(void **state) {
    (void)state;
    group *g = group_make(4, (qc_comm_options){.timeout_ms = LONG_MS}, NULL, NULL);
    for (int rank = 0; rank < 4; rank++)
        g->options[rank].ranks = 3;
    g->options[3].rank = 1;
    group_fork(g, 0);
    group_fork(g, 1);
    group_fork(g, 3);
    const int refused = wait(NULL) == g->processes[1] ? 1 : 3;
    group_fork(g, 2);
    while (wait(NULL) > 0)
        continue;
    for (int rank = 0; rank < 4; rank++)
        assert_outcome(g, rank, rank == refused ? QC_ERROR_ARGUMENT : QC_OK,
                       rank == refused ? "already has a rank 1" : "");
    group_free(g);
}

static bool once_running(void *context) {
    return __atomic_load_n(&((group *)context)->outcomes[0].value, __ATOMIC_RELAXED);
}

static qc_status wait_in_vain(group *g, qc_comm *comm, int rank) {
    if (rank == 0) return reduce_until_broken(g, comm, rank);
    while (__atomic_load_n(&g->outcomes[0].status, __ATOMIC_RELAXED) != QC_ERROR_INTERRUPTED)
        qc_pause_ns(QC_MILLISECOND_NS);
    return qc_barrier(comm) ? qc_barrier(comm) : QC_OK;
}

static void a_wait_can_be_interrupted(void **state) {
    (void)state;
    group *g = group_make(2, (qc_comm_options){.timeout_ms = LONG_MS}, wait_in_vain, NULL);
    g->options[0].interrupt = once_running;
    g->options[0].context = g;
    group_run_processes(g);
    assert_outcome(g, 0, QC_ERROR_INTERRUPTED, "rank 0 was interrupted");
    assert_int_not_equal(g->outcomes[1].status, QC_OK);

    qc_comm *comm;
    assert_int_equal(qc_comm_create(&g->options[0], &comm), QC_ERROR_INTERRUPTED);
    assert_null(comm);
    group_free(g);
}

static long cpu_ms(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

static qc_status idle(group *g, qc_comm *comm, int rank) {
    const long before_ms = cpu_ms();
    if (rank == 0) qc_pause_ns(400 * QC_MILLISECOND_NS);
    const qc_status status = qc_barrier(comm);
    g->outcomes[rank].value = cpu_ms() - before_ms;
    return status;
}

static void waiting_and_idle_threads_sleep(void **state) {
    (void)state;
    for (int workers = 1; workers <= 2; workers++) {
        group *g = group_make(2, (qc_comm_options){.workers = workers}, idle, NULL);
        group_run_processes(g);
        assert_all(g, QC_OK, "");
        assert_in_range(g->outcomes[0].value + g->outcomes[1].value, 0, 150);
        group_free(g);
    }
}

static void a_shortage_of_memory_is_an_error_on_every_rank(void **state) {
    (void)state;
    group *g = group_make(16, (qc_comm_options){.buffer_bytes = (size_t)1 << 40}, NULL, NULL);
    group_run_threads(g);
    assert_all(g, QC_ERROR_MEMORY, "MiB of shared memory");
    group_free(g);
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
        cmocka_unit_test(waiting_and_idle_threads_sleep),
        cmocka_unit_test(a_shortage_of_memory_is_an_error_on_every_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
