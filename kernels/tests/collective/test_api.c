#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/memory.h"
#include "platform/sizes.h"
#include "platform/wait.h"
#include "ranks.h"

static void assert_refused(qc_status got, qc_status status, const char *words) {
    if (got != status || !strstr(qc_last_error(), words))
        fail_msg("got status %d \"%s\", want %d \"%s\"", got, qc_last_error(), status, words);
}

static void bad_options_are_named(void **state) {
    (void)state;
    enum { BYTES = sizeof(qc_comm_options) };
    static const int cpu = -2;
    static const struct {
        const char *words;
        qc_comm_options options;
    } cases[] = {
        {"struct_bytes", {0, "a", .ranks = 1}},
        {"name", {BYTES, NULL, .ranks = 1}},
        {"ranks is 0", {BYTES, "a", .ranks = 0}},
        {"ranks is 65", {BYTES, "a", .ranks = 65}},
        {"rank is 2", {BYTES, "a", 2, .ranks = 2}},
        {"workers is -1", {BYTES, "a", .ranks = 1, .workers = -1}},
        {"window_bytes", {BYTES, "a", .ranks = 1, .window_bytes = 100}},
        {"a CPU is -2", {BYTES, "a", .ranks = 1, .cpus = &cpu}},
        {"spin_us is -2", {BYTES, "a", .ranks = 1, .spin_us = -2}},
        {"memory_node_count", {BYTES, "a", .ranks = 1, .memory_node_count = 1}},
    };
    qc_comm *comm;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_refused(qc_comm_create(&cases[i].options, &comm), QC_ERROR_ARGUMENT, cases[i].words);
        assert_null(comm);
    }
    assert_refused(qc_comm_create(NULL, &comm), QC_ERROR_ARGUMENT, "NULL");
    assert_refused(qc_barrier(NULL), QC_ERROR_ARGUMENT, "NULL");
}

static void bad_calls_are_named_and_do_no_harm(void **state) {
    (void)state;
    static float in[1 << 18], out[1 << 18];
    enum { BYTES = sizeof(qc_call) };
    const struct {
        const char *words;
        qc_call call;
    } cases[] = {
        {"struct_bytes", {8, 8, in, NULL, out, QC_FP32, .output_type = QC_FP32}},
        {"output_type", {BYTES, 8, in, NULL, out, QC_FP32, .output_type = QC_INT8}},
        {"input_type", {BYTES, 8, in, in, out, QC_E4M3, QC_FP32, .format = {.codes = QC_INT8}}},
        {"needs scales", {BYTES, 8, in, NULL, out, QC_INT8, QC_FP32, .format = {.codes = QC_INT8}}},
        {"mx scales",
         {BYTES, 8, in, in, out, QC_INT8, QC_FP32,
          .format = {.codes = QC_INT8, .scale = QC_SCALE_MX}}},
        {"is NULL", {BYTES, 8, NULL, NULL, out, QC_FP32, .output_type = QC_FP32}},
        {"overlaps", {BYTES, 8, in, NULL, in + 1, QC_FP32, .output_type = QC_FP32}},
        {"overlaps", {BYTES, 8, in, NULL, in, QC_BF16, .output_type = QC_FP32}},
        {"active_workers", {BYTES, 8, in, NULL, out, QC_FP32, QC_FP32, .active_workers = 2}},
        {"needs window_bytes",
         {BYTES, 1 << 18, in, NULL, out, QC_FP32, QC_FP32, .chunk_elements = 1 << 18}},
    };
    qc_comm *comm = join_alone((qc_comm_options){0});
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(qc_all_reduce(comm, &cases[i].call), QC_ERROR_ARGUMENT, cases[i].words);
    assert_int_equal(qc_barrier(comm), QC_OK);
    qc_comm_destroy(comm);
}

static void a_newer_struct_works_while_its_new_fields_are_zero(void **state) {
    (void)state;
    struct {
        qc_call call;
        uint64_t newer;
    } grown = {{sizeof grown, .input_type = QC_FP32, .output_type = QC_FP32}, 0};
    qc_comm *comm = join_alone((qc_comm_options){0});
    assert_int_equal(qc_all_reduce(comm, &grown.call), QC_OK);
    grown.newer = 1;
    assert_refused(qc_all_reduce(comm, &grown.call), QC_ERROR_UNSUPPORTED, "does not have");
    grown.call.struct_bytes = sizeof grown.call;
    grown.call.reduction = (qc_reduction)QC_REDUCTION_COUNT;
    assert_refused(qc_all_reduce(comm, &grown.call), QC_ERROR_ARGUMENT, "reduction must be");
    qc_comm_destroy(comm);
}

/* What overruns a slot lands in the next slot, or in the flags of the next worker. */
static qc_status sum_in_ever_longer_chunks(test_ranks *t, qc_comm *comm, int rank) {
    (void)t;
    enum { CHUNKS = 4 * QC_RING_SLOTS, STEP = 8 << 10, LONGEST = 128 << 10 };
    float *values = malloc((size_t)CHUNKS * LONGEST * sizeof *values);
    qc_call call = {sizeof call,           .input = values,        .output = values,
                    .input_type = QC_FP32, .output_type = QC_FP32, .active_workers = 2};
    call.algorithm = QC_ALGORITHM_HAND_OVER;
    qc_status status = QC_OK;
    for (size_t chunk = STEP; !status && chunk <= LONGEST; chunk += STEP) {
        call.chunk_elements = qc_min(chunk, comm->windows.slot_bytes / sizeof *values - 64);
        call.elements = CHUNKS * call.chunk_elements;
        for (size_t i = 0; i < call.elements; i++)
            values[i] = (float)((i + chunk) % 1021 << rank);
        status = qc_all_reduce(comm, &call);
        for (size_t i = 0; !status && i < call.elements; i++)
            if (values[i] != (float)((i + chunk) % 1021 * 3))
                status = qc_fail(QC_ERROR_SYSTEM, "a wrong sum in chunks of %zu", chunk);
    }
    free(values);
    return status;
}

static void a_hand_over_stays_within_its_slots(void **state) {
    (void)state;
    const qc_comm_options options = {.workers = 2, .spin_us = QC_SPIN_NEVER, .timeout_ms = 20000};
    test_ranks *t = ranks_make(2, options, sum_in_ever_longer_chunks, NULL);
    ranks_run_threads(t);
    assert_all(t, QC_OK, "");
    ranks_free(t);
}

static qc_status average_large_values(test_ranks *t, qc_comm *comm, int rank) {
    uint16_t values[] = {0x7BFF, 0xFBFF, 0x0001, rank ? 0 : 0x3C00};
    const uint16_t means[] = {0x7BFF, 0xFBFF, 0x0001, 0x3555};
    const qc_call call = {sizeof call,
                          4,
                          values,
                          NULL,
                          values,
                          QC_FP16,
                          QC_FP16,
                          .algorithm = *(const qc_algorithm *)t->argument,
                          .reduction = QC_REDUCE_MEAN};
    const qc_status status = qc_all_reduce(comm, &call);
    return status || !memcmp(values, means, sizeof means)
               ? status
               : qc_fail(QC_ERROR_SYSTEM, "a wrong mean");
}

static void a_mean_is_finite_where_only_the_sum_overflows(void **state) {
    (void)state;
    for (int each = 0; each < QC_ALGORITHM_COUNT; each++) {
        const qc_algorithm algorithm = each;
        test_ranks *t = ranks_make(3, (qc_comm_options){0}, average_large_values, &algorithm);
        ranks_run_threads(t);
        assert_all(t, QC_OK, "");
        ranks_free(t);
    }
}

static void assert_plan_is_fresh(qc_comm *used, const qc_call *call) {
    qc_comm *fresh = join_alone((qc_comm_options){.workers = 2});
    qc_comm *comms[] = {used, fresh};
    float outputs[2][1024] = {{0}};
    for (int i = 0; i < 2; i++) {
        qc_call own = *call;
        own.output = outputs[i];
        assert_int_equal(qc_all_reduce(comms[i], &own), QC_OK);
    }
    assert_memory_equal(outputs[0], outputs[1], sizeof outputs[0]);
    assert_int_equal(used->plan->tuning.chunk_elements, fresh->plan->tuning.chunk_elements);
    assert_int_equal(used->plan->tuning.active_workers, fresh->plan->tuning.active_workers);
    assert_int_equal(used->plan->tuning.store, fresh->plan->tuning.store);
    qc_comm_destroy(fresh);
}

static void a_kept_plan_yields_to_a_change_in_any_field(void **state) {
    (void)state;
    static float input[1024];
    for (int i = 0; i < 1024; i++) /* ranges that differ by group, with tops that `floor` clips */
        input[i] = (float)(i % 32 - 15) * 31.5f / (float)(1 << i / 32 % 2 * 18);
    const qc_call base = {sizeof base,
                          1024,
                          input,
                          NULL,
                          NULL,
                          QC_FP32,
                          QC_FP32,
                          {QC_E4M3, QC_SCALE_MX, 32, QC_MX_CEIL},
                          .chunk_elements = 256};
    qc_call changed[] = {base, base, base, base, base, base, base, base, base, base};
    changed[0].elements = 512;
    changed[1].input_type = QC_BF16;
    changed[2].output_type = QC_BF16;
    changed[3].format.codes = QC_E5M2;
    changed[4].format.scale = QC_SCALE_PT;
    changed[5].format.group_elements = 64;
    changed[6].format.mx_rule = QC_MX_FLOOR;
    changed[7].chunk_elements = 128;
    changed[8].active_workers = 2;
    changed[9].store = QC_STORE_STREAM;
    qc_comm *comm = join_alone((qc_comm_options){.workers = 2});
    for (size_t i = 0; i < sizeof changed / sizeof *changed; i++) {
        assert_plan_is_fresh(comm, &base);
        assert_plan_is_fresh(comm, &changed[i]);
    }
    qc_comm_destroy(comm);
}

static void placement_that_cannot_be_had_is_a_warning(void **state) {
    (void)state;
    const int cpus[] = {-1, 8000}, node = QC_MAX_NODES - 1;
    qc_comm *comm = join_alone((qc_comm_options){
        .workers = 2, .cpus = cpus, .memory_nodes = &node, .memory_node_count = 1});
    assert_non_null(strstr(qc_comm_warnings(comm), "CPU 8000"));
    assert_non_null(strstr(qc_comm_warnings(comm), "unbound"));
    assert_false(comm->windows.bound);
    assert_int_equal(comm->windows.used_bytes, 2 * (2 << 20) + QC_SHORT_RING_BYTES);
    qc_comm_destroy(comm);
}

static qc_status add_argument(test_ranks *t, qc_comm *comm, int rank) {
    float value = *(const float *)t->argument;
    const qc_call call = {sizeof call, 1, &value, NULL, &value, QC_FP32, .output_type = QC_FP32};
    const qc_status status = qc_all_reduce(comm, &call);
    t->outcomes[rank].value = (long)value;
    return status;
}

static void two_communicators_coexist(void **state) {
    (void)state;
    static const float values[] = {1, 10};
    test_ranks *pairs[2];
    for (int i = 0; i < 2; i++)
        pairs[i] = ranks_make(2, (qc_comm_options){0}, add_argument, &values[i]);
    for (int i = 0; i < 4; i++)
        ranks_fork(pairs[i % 2], i / 2);
    for (int i = 0; i < 4; i++) {
        ranks_reap(pairs[i % 2], i / 2);
        assert_int_equal(pairs[i % 2]->outcomes[i / 2].value, 2 * values[i % 2]);
    }
    ranks_free(pairs[0]);
    ranks_free(pairs[1]);
}

/* A child that takes another user's id, and then one end of this test's own socket. */
static pid_t be_another_user(const char *name, bool listens) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int length =
        snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "qcoll/0/%s", name);
    const socklen_t bytes = (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + length;
    const pid_t child = fork();
    if (child) return child;
    if (setuid(65534)) _exit(1);
    const int end = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    char byte;
    if (listens && !bind(end, (struct sockaddr *)&address, bytes) && !listen(end, 1))
        _exit(read(accept(end, NULL, NULL), &byte, 1) != 0);
    while (connect(end, (struct sockaddr *)&address, bytes))
        qc_pause_ns(QC_MILLISECOND_NS);
    _exit(read(end, &byte, 1) != 0);
}

static void assert_heard_nothing(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void another_user_is_kept_out_at_both_ends(void **state) {
    (void)state;
    if (geteuid() != 0) skip(); /* only root can be two users */
    test_ranks *t = ranks_make(2, (qc_comm_options){0}, NULL, NULL);
    const pid_t listener = be_another_user(t->name, true);
    qc_comm *comm;
    assert_refused(qc_comm_create(&t->options[1], &comm), QC_ERROR_SYSTEM, "another user");
    assert_heard_nothing(listener);

    ranks_fork(t, 0);
    assert_heard_nothing(be_another_user(t->name, false));
    ranks_fork(t, 1);
    ranks_reap(t, 0);
    ranks_reap(t, 1);
    assert_all(t, QC_OK, "");
    ranks_free(t);
}

enum { TILE_BYTES = 4 << 20 };

/* Every tile is the same memory but the last, so that a huge tensor takes little. */
static uint8_t *map_tiles(size_t bytes) {
    const size_t tiles = qc_divide_up(bytes, TILE_BYTES);
    uint8_t *start = mmap(NULL, tiles * TILE_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int file;
    if (start == MAP_FAILED || qc_memory_create(TILE_BYTES, &file)) _exit(1);
    for (size_t tile = 0; tile + 1 < tiles; tile++)
        if (mmap(start + tile * TILE_BYTES, TILE_BYTES, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) == MAP_FAILED)
            _exit(1);
    return start;
}

static qc_status reduce_a_huge_tensor(test_ranks *t, qc_comm *comm, int rank) {
    const size_t elements = ((size_t)1 << 32) + 1000, last = elements - 1;
    const qc_format format = {.codes = QC_INT8};
    uint8_t *codes = map_tiles(elements);
    float *scales = (float *)map_tiles(qc_scales_bytes(format, elements));
    uint16_t *sums = (uint16_t *)map_tiles(2 * elements);
    codes[last] = (uint8_t)(1 + rank);
    scales[last / 128] = 1;
    const qc_call call = {sizeof call,
                          elements,
                          codes,
                          scales,
                          sums,
                          QC_INT8,
                          QC_BF16,
                          format,
                          .algorithm = QC_ALGORITHM_TWO_SHOT,
                          .store = QC_STORE_CACHED};
    const qc_status status = qc_all_reduce(comm, &call);
    t->outcomes[rank].value = sums[last];
    return status;
}

static void counts_above_32_bits_work(void **state) {
    (void)state;
    if (QCOLL_SLOW_BUILD || qc_kernels_for(QC_ISA_AUTO)->isa == QC_ISA_SCALAR) skip();
    test_ranks *t = ranks_make(2, (qc_comm_options){0}, reduce_a_huge_tensor, NULL);
    ranks_run_processes(t);
    assert_all(t, QC_OK, "");
    assert_int_equal(t->outcomes[0].value, 0x4040); /* 3 in bf16 */
    assert_int_equal(t->outcomes[1].value, 0x4040);
    ranks_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(bad_calls_are_named_and_do_no_harm),
        cmocka_unit_test(a_newer_struct_works_while_its_new_fields_are_zero),
        cmocka_unit_test(a_mean_is_finite_where_only_the_sum_overflows),
        cmocka_unit_test(a_hand_over_stays_within_its_slots),
        cmocka_unit_test(a_kept_plan_yields_to_a_change_in_any_field),
        cmocka_unit_test(placement_that_cannot_be_had_is_a_warning),
        cmocka_unit_test(two_communicators_coexist),
        cmocka_unit_test(another_user_is_kept_out_at_both_ends),
        cmocka_unit_test(counts_above_32_bits_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
