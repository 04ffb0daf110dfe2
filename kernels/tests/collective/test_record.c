/* QCOLL_RECORD. Times are only bounded from below, by delays that the tests plant. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/random.h"
#include "platform/wait.h"
#include "ranks.h"
#include "series.h"

static char folder[] = "/tmp/qcoll-record-XXXXXX", path[64], text[1 << 20];

static int start_afresh(void **state) {
    (void)state;
    remove(path);
    return setenv("QCOLL_RECORD", path, true);
}

static const char *read_record(void) {
    const int file = open(path, O_RDONLY);
    const ssize_t bytes = file < 0 ? 0 : pread(file, text, sizeof text - 1, 0);
    text[bytes < 0 ? 0 : bytes] = '\0';
    if (file >= 0) close(file);
    return text;
}

static int occurrences(const char *words) {
    int count = 0;
    for (const char *at = read_record(); (at = strstr(at, words)); at++)
        count++;
    return count;
}

/* The sum of a key's values over the lines that have these words before it. */
static long long sum_of(const char *words, const char *key) {
    long long sum = 0;
    for (const char *at = read_record(); (at = strstr(at, words)); at++) {
        const char *value = strstr(at, key);
        sum += value ? strtoll(value + strlen(key), NULL, 10) : 0;
    }
    return sum;
}

static qc_status reduce(qc_comm *comm, size_t elements, int times) {
    float values[QC_RECORD_MAX_KINDS + 16] = {0};
    const qc_call call = {sizeof call,           elements, values, NULL, values, QC_FP32,
                          .output_type = QC_FP32};
    qc_status status = QC_OK;
    while (!status && times--)
        status = qc_all_reduce(comm, &call);
    return status;
}

static qc_status make_mixed_calls(test_ranks *t, qc_comm *comm, int rank) {
    (void)t, (void)rank;
    for (int i = 0; i < 20; i++)
        if (reduce(comm, 576, 30) || reduce(comm, 64, 1) || qc_barrier(comm))
            return QC_ERROR_SYSTEM;
    return QC_OK;
}

static void run_ranks(int ranks, rank_fn *body, void (*launch)(test_ranks *), int workers) {
    const qc_comm_options options = {
        .workers = workers, .buffer_bytes = SERIES_BUFFER_BYTES, .spin_us = QC_SPIN_NEVER};
    test_ranks *t = ranks_make(ranks, options, body, NULL);
    launch(t);
    assert_all(t, QC_OK, "");
    ranks_free(t);
}

static void counts_are_exact_and_jobs_add_up(void **state) {
    (void)state;
    run_ranks(2, make_mixed_calls, ranks_run_processes, 1);
    run_ranks(3, make_mixed_calls, ranks_run_threads, 2);
    assert_int_equal(occurrences("qcoll-record 1\n"), 1);
    assert_int_equal(occurrences(" ranks=2 workers=1 place=numa\n"), 1);
    assert_int_equal(occurrences(" ranks=3 workers=2 place=numa\n"), 1);
    assert_int_equal(occurrences("elements=576 in=fp32 out=fp32 in-place=on calls=600 "), 2);
    assert_int_equal(occurrences("elements=64 in=fp32 out=fp32 in-place=on calls=20 "), 2);
    assert_int_equal(occurrences("op=barrier calls=20 "), 2);
}

enum { SERIES_CALLS = 300 };

static qc_status make_random_calls(test_ranks *t, qc_comm *comm, int rank) {
    const series wanted = {5, SERIES_CALLS, .delays = false};
    return series_run(comm, &t->options[rank], wanted).right_calls == SERIES_CALLS
               ? QC_OK
               : QC_ERROR_SYSTEM;
}

static void any_call_is_counted_and_still_right(void **state) {
    (void)state;
    run_ranks(3, make_random_calls, ranks_run_threads, 2);
    assert_int_equal(sum_of("  call ", " calls="), SERIES_CALLS);
}

enum { LATE_RANK = 2, LATE_CALLS = 4, LATE_NS = 30000000 };

/* The late rank sleeps only once it has seen the others come, so the load has no say. */
static qc_status come_late(test_ranks *t, qc_comm *comm, int rank) {
    for (uint32_t number = 1; number <= LATE_CALLS; number++) {
        for (int other = 0; rank == LATE_RANK && other < t->ranks; other++)
            while (other != rank &&
                   qc_window_ring(&comm->windows, other, 0)->arrivals[number % 2].number != number)
                qc_pause_ns(QC_MILLISECOND_NS);
        if (rank == LATE_RANK) qc_pause_ns(LATE_NS);
        if (reduce(comm, 576, 1)) return QC_ERROR_SYSTEM;
    }
    return QC_OK;
}

static void a_late_rank_is_named(void **state) {
    (void)state;
    run_ranks(4, come_late, ranks_run_processes, 1);
    const long long waiting_ns = sum_of("  call ", " waiting-ns=");
    assert_true(waiting_ns >= LATE_CALLS * (LATE_NS / 4 * 3LL));
    assert_true(sum_of("  call ", " ns=") > waiting_ns);
    assert_int_equal(occurrences("  late "), 1);
    assert_int_equal(sum_of("  late rank=2 ", " waiting-ns="), waiting_ns);
}

static void a_rank_may_lack_the_variable(void **state) {
    for (int without = 0; without < 2; without++) {
        test_ranks *t =
            ranks_make(2, (qc_comm_options){.spin_us = QC_SPIN_NEVER}, make_mixed_calls, NULL);
        unsetenv("QCOLL_RECORD");
        ranks_fork(t, without);
        start_afresh(state);
        ranks_fork(t, !without);
        ranks_reap(t, 0);
        ranks_reap(t, 1);
        assert_all(t, QC_OK, "");
        ranks_free(t);
        assert_int_equal(sum_of("elements=576 ", " calls="), without ? 600 : 0);
        assert_int_equal(occurrences("  late "), 0);
    }
}

static void kinds_past_the_limit_are_counted_together(void **state) {
    (void)state;
    qc_comm *comm = join_alone((qc_comm_options){0});
    for (size_t elements = 1; elements <= QC_RECORD_MAX_KINDS + 10; elements++)
        assert_int_equal(reduce(comm, elements, 2), QC_OK);
    assert_int_equal(reduce(comm, 1, 5), QC_OK);
    qc_comm_destroy(comm);
    assert_int_equal(sum_of("  others", " calls="), 20);
    assert_int_equal(sum_of("elements=1 ", " calls="), 7);
    assert_int_equal(sum_of("  call ", " calls="), 2 * QC_RECORD_MAX_KINDS + 5);
}

static pid_t start_process(void (*body)(void)) {
    fflush(NULL);
    const pid_t child = fork();
    if (child) return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    body();
    exit(0);
}

static int finish_process(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static qc_comm *kept;

static void call_and_keep(void) {
    kept = join_alone((qc_comm_options){0});
    reduce(kept, 8, 1000);
}

static void destroy_kept(void) {
    qc_comm_destroy(kept);
}

static void call_in_many_communicators(void) {
    for (int i = 0; i < 5; i++) {
        destroy_kept();
        call_and_keep();
    }
    if (chdir("/")) abort();
}

static void processes_that_just_exit_share_a_file(void **state) {
    (void)state;
    assert_int_equal(chdir(folder), 0);
    setenv("QCOLL_RECORD", "record", true);
    pid_t children[8];
    for (int i = 0; i < 8; i++)
        children[i] = start_process(call_in_many_communicators);
    for (int i = 0; i < 8; i++)
        assert_int_equal(finish_process(children[i]), 0);
    assert_int_equal(occurrences(" calls=1000 "), 8 * 5);
    assert_int_equal(occurrences("\nend\n"), 8 * 5);
}

static void a_forked_child_adds_only_its_own_calls(void **state) {
    (void)state;
    /* QEMU dies if the child of a process with threads starts one. */
    if (getenv("QCOLL_TEST_QUICK")) skip();
    call_and_keep();
    assert_int_equal(finish_process(start_process(destroy_kept)), 0);
    assert_int_equal(finish_process(start_process(call_and_keep)), 0);
    reduce(kept, 8, 1);
    destroy_kept();
    kept = NULL;
    assert_int_equal(occurrences("communicator "), 2);
    assert_int_equal(sum_of("  call ", " calls="), 2001);
}

static void call_and_hang(void) {
    call_and_keep();
    reduce(kept, 16, 1);
    while (!occurrences("elements=16 "))
        qc_pause_ns(10 * QC_MILLISECOND_NS);
    reduce(kept, 32, 1);
    pause();
}

static void a_killed_job_leaves_its_last_update(void **state) {
    (void)state;
    const pid_t child = start_process(call_and_hang);
    for (int i = 0; i < 6000 && !occurrences("elements=32 "); i++)
        qc_pause_ns(10 * QC_MILLISECOND_NS);
    kill(child, SIGKILL);
    finish_process(child);
    assert_int_equal(occurrences("communicator "), 1);
    assert_int_equal(occurrences("\nend\n"), 1);
    assert_int_equal(sum_of("  call ", " calls="), 1002);
}

static void join_with_no_room(void) {
    if (truncate(path, QC_RECORD_MAX_BYTES - 100)) abort();
    call_and_keep();
    if (!strstr(qc_comm_warnings(kept), "nothing is recorded")) abort();
}

static void a_lack_of_room_is_known_when_joining(void **state) {
    (void)state;
    assert_int_equal(finish_process(start_process(call_and_keep)), 0);
    assert_int_equal(finish_process(start_process(join_with_no_room)), 0);
    assert_int_equal(sum_of("  call ", " calls="), 1000);
}

static void outgrow_the_room(void) {
    kept = join_alone((qc_comm_options){0});
    const rlim_t bytes = strlen(read_record());
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
    for (size_t elements = 1; elements <= 100; elements++)
        reduce(kept, elements, 3);
    while (!strstr(qc_comm_warnings(kept), "an update of QCOLL_RECORD"))
        qc_pause_ns(10 * QC_MILLISECOND_NS);
    reduce(kept, 100, 1);
}

static void a_disk_that_fills_later_loses_no_count(void **state) {
    (void)state;
    assert_int_equal(finish_process(start_process(outgrow_the_room)), 0);
    assert_true(sum_of("  call ", " calls=") > 0);
    assert_int_equal(sum_of("  call ", " calls=") + sum_of("  others", " calls="), 301);
}

/* So it may be a mount point, or lie in a folder that takes no new file. */
static void the_file_is_changed_in_place(void **state) {
    (void)state;
    const int file = open(path, O_RDONLY | O_CREAT, 0600);
    call_in_many_communicators();
    destroy_kept();
    kept = NULL;
    assert_int_equal(lseek(file, 0, SEEK_END), strlen(read_record()));
    assert_int_equal(occurrences(" calls=1000 "), 5);
    assert_int_equal(occurrences("   "), 0); /* the spare room was given back */
    close(file);
}

enum { SECTIONS = 3, LONGEST = 9000 };

/* Texts of random lengths, while the user now and then empties the file. */
static void each_section_is_there_once_and_whole(void **state) {
    (void)state;
    static char texts[SECTIONS][LONGEST];
    qc_section sections[SECTIONS] = {0};
    for (int i = 0; i < SECTIONS; i++)
        assert_int_equal(qc_section_open(&sections[i], path, "#\n", 100), QC_OK);
    uint64_t random = 1;
    for (int round = 0; round < 300; round++) {
        if (round % 100 == 99 && !truncate(path, 0)) memset(texts, 0, sizeof texts);
        const size_t which = qc_random_below(&random, SECTIONS);
        const int width = (int)qc_random_below(&random, 30 * (size_t)round + 1);
        snprintf(texts[which], LONGEST, "section %zu %0*d\nend\n", which, width, round);
        assert_int_equal(qc_section_write(&sections[which], texts[which], false), QC_OK);
        int written = 0;
        for (int i = 0; i < SECTIONS; i++) {
            if (*texts[i]) assert_non_null(strstr(read_record(), texts[i]));
            written += *texts[i] != '\0';
        }
        assert_int_equal(occurrences("end\n"), written);
        assert_true(strlen(text) < (size_t)SECTIONS * 8 * LONGEST);
    }
    for (int i = 0; i < SECTIONS; i++)
        qc_section_free(&sections[i]);
}

static void a_pause_between_calls_is_idle_time(void **state) {
    (void)state;
    call_and_keep();
    while (!occurrences(" calls=1000 "))
        qc_pause_ns(10 * QC_MILLISECOND_NS);
    qc_pause_ns(1300 * QC_MILLISECOND_NS);
    reduce(kept, 16, 1);
    destroy_kept();
    kept = NULL;
    assert_in_range(sum_of("communicator ", " idle-ns="), 1000 * QC_MILLISECOND_NS,
                    sum_of("communicator ", " span-ns="));
}

static void what_cannot_be_written_is_a_warning(void **state) {
    (void)state;
    FILE *notes = fopen(path, "w");
    assert_true(notes && fputs("qcoll-record 12\n", notes) >= 0 && !fclose(notes));
    const char *const cases[][2] = {{path, "does not start with 'qcoll-record 1'"},
                                    {"/nonexistent/record", "No such file"},
                                    {"/dev/null", "not a regular file"},
                                    {folder, "Is a directory"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        setenv("QCOLL_RECORD", cases[i][0], true);
        qc_comm *comm = join_alone((qc_comm_options){0});
        assert_non_null(strstr(qc_comm_warnings(comm), cases[i][0]));
        assert_non_null(strstr(qc_comm_warnings(comm), cases[i][1]));
        assert_int_equal(reduce(comm, 8, 3), QC_OK);
        qc_comm_destroy(comm);
    }
    assert_string_equal(read_record(), "qcoll-record 12\n");
}

#define AFRESH(test) cmocka_unit_test_setup(test, start_afresh)

int main(void) {
    if (!mkdtemp(folder)) return 1;
    snprintf(path, sizeof path, "%s/record", folder);
    const struct CMUnitTest tests[] = {
        AFRESH(counts_are_exact_and_jobs_add_up),
        AFRESH(any_call_is_counted_and_still_right),
        AFRESH(a_late_rank_is_named),
        AFRESH(a_rank_may_lack_the_variable),
        AFRESH(kinds_past_the_limit_are_counted_together),
        AFRESH(processes_that_just_exit_share_a_file),
        AFRESH(a_forked_child_adds_only_its_own_calls),
        AFRESH(a_killed_job_leaves_its_last_update),
        AFRESH(a_lack_of_room_is_known_when_joining),
        AFRESH(a_disk_that_fills_later_loses_no_count),
        AFRESH(the_file_is_changed_in_place),
        AFRESH(each_section_is_there_once_and_whole),
        AFRESH(a_pause_between_calls_is_idle_time),
        AFRESH(what_cannot_be_written_is_a_warning),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove(path);
    return rmdir(folder) || failures; /* no other file may be left */
}
