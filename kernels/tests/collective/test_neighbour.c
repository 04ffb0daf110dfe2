/* Living beside a server's other threads, and beside ranks that were set up differently. The linker
 * sends three of the library's questions about the machine here. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "collective/comm.h"
#include "ranks.h"
#include "transport/spin.h"

static double quota_cpus = INFINITY;
static bool is_contended;
static _Thread_local size_t l2_bytes; /* 0 for the real size */

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
double __wrap_qc_quota_cpus(const char *root) {
    (void)root;
    return quota_cpus;
}

bool __wrap_qc_is_contended(void) {
    return is_contended;
}

const qc_cpu *__real_qc_cpu_info(void);

const qc_cpu *__wrap_qc_cpu_info(void) {
    static _Thread_local qc_cpu cpu;
    cpu = *__real_qc_cpu_info();
    if (!l2_bytes) return &cpu;
    cpu.caches.l2_bytes = l2_bytes;
    cpu.vendor = l2_bytes > 1 << 20 ? QC_VENDOR_AMD : QC_VENDOR_OTHER;
    return &cpu;
}
// NOLINTEND(bugprone-reserved-identifier)

static qc_cpu_set allowed;
static int two_cpus[2];

/* An OpenMP runtime, as far as the library can tell. */
static int openmp_places;

QC_API int omp_get_num_places(void) {
    return openmp_places;
}

QC_API int omp_get_place_num_procs(int place) {
    return place < 2;
}

QC_API void omp_get_place_proc_ids(int place, int *cpus) {
    *cpus = two_cpus[place];
}

static void need_two_cpus(void) {
    if (qc_count_cpus(&allowed) < 2) skip();
}

static int restore(void **state) {
    (void)state;
    quota_cpus = INFINITY;
    is_contended = false;
    openmp_places = 0;
    return !qc_confine_thread(&allowed);
}

/* ---- Spinning ---- */

static qc_status note_spin(test_ranks *t, qc_comm *comm, int rank) {
    t->outcomes[rank].value = qc_spin_ns(&comm->windows, 0);
    return qc_barrier(comm);
}

static void assert_spins(int ranks, int64_t spin_us, const int *pins, rank_fn *body,
                         const long *spin_ns) {
    test_ranks *t = ranks_make(ranks, (qc_comm_options){.spin_us = spin_us}, body, NULL);
    for (int rank = 0; pins && rank < ranks; rank++)
        t->options[rank].cpus = &pins[rank];
    ranks_run_processes(t);
    assert_all(t, QC_OK, "");
    for (int rank = 0; rank < ranks; rank++)
        assert_int_equal(t->outcomes[rank].value, spin_ns[rank]);
    ranks_free(t);
}

static const long full[] = {QC_FULL_SPIN_NS, QC_FULL_SPIN_NS}, never[] = {0, 0};

static void threads_spin_only_on_cpus_of_their_own(void **state) {
    (void)state;
    need_two_cpus();
    assert_spins(2, 0, NULL, note_spin, full);
    assert_spins(2, 0, two_cpus, note_spin, full);
    assert_spins(2, 0, (int[]){two_cpus[1], two_cpus[1]}, note_spin, never);
    qc_pin_thread(two_cpus[0]);
    assert_spins(2, 0, NULL, note_spin, never);
    assert_spins(2, 0, (int[]){8000, 8001}, note_spin, never);
    assert_spins(2, 0, two_cpus, note_spin, full);
}

static qc_status move_and_note_spin(test_ranks *t, qc_comm *comm, int rank, int cpu) {
    qc_pin_thread(cpu);
    qc_spin_ns(&comm->windows, 0); /* as a long wait would */
    return qc_barrier(comm) ? QC_ERROR_SYSTEM : note_spin(t, comm, rank);
}

static qc_status move_apart(test_ranks *t, qc_comm *comm, int rank) {
    return move_and_note_spin(t, comm, rank, two_cpus[rank]);
}

static qc_status move_together(test_ranks *t, qc_comm *comm, int rank) {
    return move_and_note_spin(t, comm, rank, two_cpus[0]);
}

static void spinning_follows_threads_that_move_after_joining(void **state) {
    (void)state;
    need_two_cpus();
    assert_spins(2, 0, NULL, move_together, never);
    qc_pin_thread(two_cpus[0]);
    assert_spins(2, 0, NULL, move_apart, full);
}

static void a_thread_that_queues_for_its_cpu_hardly_spins(void **state) {
    (void)state;
    need_two_cpus();
    is_contended = true;
    assert_spins(2, 0, two_cpus, note_spin, (long[]){QC_CONTENDED_SPIN_NS, QC_CONTENDED_SPIN_NS});
    assert_spins(2, 0, (int[]){two_cpus[1], two_cpus[1]}, note_spin, never);
    assert_spins(2, 700, two_cpus, note_spin, (long[]){700000, 700000});
}

static void a_quota_that_can_bind_leaves_a_brief_spin(void **state) {
    (void)state;
    need_two_cpus();
    quota_cpus = 1.5;
    assert_spins(2, 0, two_cpus, note_spin, (long[]){QC_BRIEF_SPIN_NS, QC_BRIEF_SPIN_NS});
    quota_cpus = 2;
    assert_spins(2, 0, two_cpus, note_spin, full);
}

static void the_caller_has_the_last_word(void **state) {
    (void)state;
    assert_spins(2, QC_SPIN_NEVER, NULL, note_spin, never);
    quota_cpus = 0.5;
    qc_pin_thread(two_cpus[0]);
    assert_spins(2, 700, NULL, note_spin, (long[]){700000, 700000});
}

static void run_in_turn(void *context, int workers, qc_task_fn *task, void *argument) {
    ++*(int *)context;
    for (int worker = 0; worker < workers; worker++)
        task(argument, worker);
}

static void a_callers_thread_counts_once_and_is_not_used_while_joining(void **state) {
    (void)state;
    qc_pin_thread(two_cpus[0]);
    int runs = 0;
    qc_comm *comm =
        join_alone((qc_comm_options){.workers = 3, .parallel = run_in_turn, .context = &runs});
    assert_int_equal(runs, 0);
    for (int worker = 0; worker < 3; worker++)
        assert_int_equal(qc_spin_ns(&comm->windows, worker), QC_FULL_SPIN_NS);
    qc_comm_destroy(comm);
}

/* ---- Pins ---- */

static void count_own_cpus(void *counts, int worker) {
    qc_cpu_set cpus;
    qc_allowed_cpus(&cpus);
    ((int *)counts)[worker] = qc_count_cpus(&cpus);
}

static void assert_cpu_counts(qc_comm *comm, int first, int second) {
    int counts[2];
    run_on_workers(comm, count_own_cpus, counts);
    assert_int_equal(counts[0], first);
    assert_int_equal(counts[1], second);
}

static void a_pin_confines_no_other_worker_and_ends_with_its_last_comm(void **state) {
    (void)state;
    need_two_cpus();
    const int all = qc_count_cpus(&allowed);
    qc_comm *first = join_alone((qc_comm_options){.workers = 2, .cpus = two_cpus});
    qc_comm *second = join_alone((qc_comm_options){.workers = 2, .cpus = (int[]){two_cpus[0], -1}});
    qc_comm *unpinned = join_alone((qc_comm_options){.workers = 2});
    assert_cpu_counts(first, 1, 1);
    assert_cpu_counts(second, 1, all);
    qc_comm_destroy(first);
    assert_cpu_counts(unpinned, 1, all);
    qc_comm_destroy(second);
    assert_cpu_counts(unpinned, all, all);
    qc_comm_destroy(unpinned);
}

static void workers_spread_over_openmps_places_or_else_warn(void **state) {
    (void)state;
    need_two_cpus();
    qc_pin_thread(two_cpus[0]);
    qc_comm *comm = join_alone((qc_comm_options){.workers = 2});
    assert_cpu_counts(comm, 1, 1); /* which might be what taskset asked for */
    assert_non_null(
        strstr(qc_comm_warnings(comm), "2 threads of the communicator are confined to 1 CPU"));
    qc_comm_destroy(comm);

    openmp_places = 2;
    comm = join_alone((qc_comm_options){.workers = 2});
    assert_cpu_counts(comm, 1, 2);
    assert_string_equal(qc_comm_warnings(comm), "");
    qc_comm_destroy(comm);
}

/* ---- Ranks that differ ---- */

typedef struct differing_rank {
    qc_comm_options *options;
    size_t l2_bytes;
    size_t chunk;
    const qc_machine *machine;
    char warnings[QC_WARNINGS_BYTES];
} differing_rank;

static void *be_differing_rank(void *argument) {
    differing_rank *self = argument;
    l2_bytes = self->l2_bytes;
    qc_comm *comm;
    if (qc_comm_create(self->options, &comm)) return NULL;
    self->chunk = chunk_of_profiled_call(comm);
    self->machine = comm->setting.machine;
    snprintf(self->warnings, sizeof self->warnings, "%s", qc_comm_warnings(comm));
    qc_comm_destroy(comm);
    return NULL;
}

static void assert_followed(test_ranks *t, size_t other_l2_bytes, size_t chunk,
                            const char *warning) {
    differing_rank ranks[] = {{&t->options[0], .l2_bytes = 128 << 10},
                              {&t->options[1], .l2_bytes = other_l2_bytes}};
    pthread_t threads[2];
    for (int rank = 0; rank < 2; rank++)
        pthread_create(&threads[rank], NULL, be_differing_rank, &ranks[rank]);
    for (int rank = 0; rank < 2; rank++) {
        pthread_join(threads[rank], NULL);
        assert_int_equal(ranks[rank].chunk, chunk);
        assert_ptr_equal(ranks[rank].machine, qc_find_machine(QC_VENDOR_OTHER, 0));
    }
    assert_null(strstr(ranks[0].warnings, "rank 0"));
    assert_non_null(strstr(ranks[1].warnings, warning));
    if (!*warning) assert_null(strstr(ranks[1].warnings, "rank 0"));
}

static void ranks_take_the_tuning_of_rank_0(void **state) {
    (void)state;
    enum { SAME_L2 = 128 << 10, BY_RULE = 4096 };
    char first[] = "/tmp/qcoll-profile-XXXXXX", second[] = "/tmp/qcoll-profile-XXXXXX";
    write_profile(first, 2, 512);
    write_profile(second, 2, 1024);
    test_ranks *t = ranks_make(2, (qc_comm_options){.profile = first}, NULL, NULL);
    assert_followed(t, SAME_L2, 512, "");
    t->options[1].placement = "compact";
    assert_followed(t, SAME_L2, 512, "profile of rank 0");
    t->options[1].placement = NULL;
    t->options[1].profile = "";
    assert_followed(t, SAME_L2, 512, "profile of rank 0");
    t->options[1].profile = second;
    assert_followed(t, SAME_L2, 512, "profile of rank 0");
    t->options[0].profile = "";
    assert_followed(t, SAME_L2, BY_RULE, "since rank 0 has none");
    t->options[1].profile = "";
    assert_followed(t, 2 << 20, BY_RULE, "is tuned for rank 0's of 128 and");
    remove(first);
    remove(second);
    ranks_free(t);
}

int main(void) {
    qc_allowed_cpus(&allowed);
    for (int cpu = 0, found = 0; cpu < QC_MAX_CPUS && found < 2; cpu++)
        if (qc_has_cpu(&allowed, cpu)) two_cpus[found++] = cpu;
#define TEST(name) cmocka_unit_test_teardown(name, restore)
    const struct CMUnitTest tests[] = {
        TEST(threads_spin_only_on_cpus_of_their_own),
        TEST(spinning_follows_threads_that_move_after_joining),
        TEST(a_thread_that_queues_for_its_cpu_hardly_spins),
        TEST(a_quota_that_can_bind_leaves_a_brief_spin),
        TEST(the_caller_has_the_last_word),
        TEST(a_callers_thread_counts_once_and_is_not_used_while_joining),
        TEST(a_pin_confines_no_other_worker_and_ends_with_its_last_comm),
        TEST(workers_spread_over_openmps_places_or_else_warn),
        TEST(ranks_take_the_tuning_of_rank_0),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
