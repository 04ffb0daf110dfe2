#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cases/options/parse.h"
#include "format/codec.h"
#include "platform/random.h"
#include "runner/leader.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

#define SURELY(call)                                                                               \
    if (!(call)) fail_msg("%s", why.text)

static const command sweep = {.name = "sweep",
                              .takes = TAKES_AXES | TAKES_TIMING | TAKES_SEED | TAKES_COMM};
static request asked;
static problem why;

static int open_runner(void **state) {
    static char *argv[] = {"qcoll", "sweep", "--oversubscribe", NULL};
    const program all = {(const command *const[]){&sweep, NULL}, NULL};
    if (!request_parse(&all, &sweep, 3, argv, NULL, &asked, &why)) return -1;
    *state = runner_open(&asked, (runner_settings){0}, &why);
    return *state ? 0 : -1;
}

static int close_runner(void **state) {
    runner_close(*state);
    request_free(&sweep, &asked);
    return 0;
}

/* From pairs of an axis and its value, such as "op copy elements 1K". */
static bench_case case_of(const char *words) {
    bench_case c = default_case;
    char *copy = text_printf("%s", words);
    for (char *rest = copy; rest;) {
        const axis which = axis_find(strsep(&rest, " "));
        SURELY(case_set_axis(&c, which, strsep(&rest, " "), &why));
    }
    free(copy);
    case_normalize(&c);
    return c;
}

static sample measure(runner *r, const char *words) {
    const bench_case c = case_of(words);
    sample result = {0};
    SURELY(runner_measure(r, &c, 1e-3, &result, &why));
    return result;
}

#define PICK(...)                                                                                  \
    ((const int[]){__VA_ARGS__})[qc_random_below(seed, COUNT_OF(((const int[]){__VA_ARGS__})))]

static bench_case random_case(uint64_t *seed) {
    bench_case c = default_case;
    c.op = (case_op)qc_random_below(seed, OP_COUNT);
    c.impl = (case_impl)qc_random_below(seed, IMPL_MPI);
    c.in = PICK(QC_TYPE_NONE, QC_TYPE_NONE, QC_FP32, QC_FP16, QC_BF16);
    c.format.codes = PICK(QC_INT8, QC_INT8R, QC_E4M3, QC_E5M2, QC_HIF8, QC_E2M1);
    c.format.scale = PICK(QC_SCALE_PT, QC_SCALE_MX);
    c.format.group_elements = (uint32_t)PICK(0, 0, 32, 1024);
    c.format.mx_rule = PICK(QC_MX_CEIL, QC_MX_FLOOR);
    c.out = PICK(QC_FP32, QC_FP16, QC_BF16);
    c.elements = (size_t)PICK(0, 1, 1152, 4099, 6144, 6144, 6144, 30720, 30720, 270003);
    c.ranks = PICK(1, 2, 2, 3);
    c.workers = PICK(1, 1, 2, 3);
    c.active_workers = PICK(0, 0, 1, 2);
    c.chunk = PICK(CHUNK_AUTO, CHUNK_AUTO, CHUNK_DYNAMIC, CHUNK_UPSTREAM, 1000, 1 << 20);
    c.algorithm = PICK(QC_ALGORITHM_AUTO, QC_ALGORITHM_ONE_SHOT, QC_ALGORITHM_TWO_SHOT);
    c.store = PICK(QC_STORE_AUTO, QC_STORE_CACHED, QC_STORE_STREAM, QC_STORE_STREAM_ALL);
    c.zero_copy = PICK(false, false, true);
    c.in_place = PICK(false, true);
    if (c.in_place) c.in = c.out;
    c.isa = PICK(QC_ISA_AUTO, QC_ISA_AUTO, QC_ISA_SCALAR);
    c.launch = PICK(LAUNCH_THREADS, LAUNCH_PROCESSES);
    c.memory = PICK(MEMORY_LOCAL, MEMORY_LOCAL, MEMORY_INTERLEAVE);
    c.huge_pages = PICK(false, false, false, true);
    c.values = PICK(VALUES_NORMAL, VALUES_HEAVY_TAILED, VALUES_OUTLIERS);
    c.cache = PICK(CACHE_WARM, CACHE_WARM, CACHE_FRESH, CACHE_COLD);
    c.late_us = PICK(0, 0, 20);
    c.misalign = PICK(0, 0, 1, 7);
    return c;
}

/* Often only one axis changes, which is when kept inputs and groups could be wrongly reused. */
static bench_case next_case(const bench_case *last, uint64_t *seed) {
    bench_case c = random_case(seed);
    if (PICK(false, true)) {
        const axis which = (axis)qc_random_below(seed, AXIS_COUNT);
        char *value = case_axis_text(&c, which);
        c = *last;
        if (which != AXIS_SHAPE) case_set_axis(&c, which, value, &why);
        free(value);
    }
    case_normalize(&c);
    return c;
}

static void random_cases_verify_in_any_order(void **state) {
    uint64_t seed = 2;
    bench_case last = case_of("op fused");
    for (int measured = 0; measured < 300;) {
        const bench_case c = next_case(&last, &seed);
        if (!case_compare(&c, &last) || !runner_can_run(*state, &c, &why)) continue;
        sample result = {0};
        char *name = case_name(&c);
        if (!runner_measure(*state, &c, 1e-5, &result, &why)) fail_msg("%s: %s", name, why.text);
        if (result.wrong) fail_msg("%s: wrong elements", name);
        free(name);
        assert_int_equal(result.verified, c.impl != IMPL_ROOFLINE);
        assert_true(result.seconds > 0 && result.iterations > 0);
        last = c;
        measured++;
    }
}

static void a_late_rank_adds_its_delay(void **state) {
    assert_true(measure(*state, "op all-reduce ranks 3 late-us 1000").seconds >= 1e-3);
    assert_true(measure(*state, "op barrier launch processes late-us 1000").seconds >= 1e-3);
    assert_true(measure(*state, "op all-reduce cache fresh late-us 1000").seconds >= 1e-3);
}

static void percentiles_and_phases_see_a_late_rank(void **state) {
    runner *r = *state;
    r->settings = (runner_settings){.percentiles = true, .phases = true};
    const sample result = measure(r, "op all-reduce late-us 2000");
    assert_true(sample_get(&result, METRIC_P50) >= 2e6 &&
                sample_get(&result, METRIC_P99) >= sample_get(&result, METRIC_P50));
    assert_true(sample_get(&result, METRIC_COPY) > 0 && sample_get(&result, METRIC_WAIT) > 0 &&
                sample_get(&result, METRIC_REDUCE) > 0);
    assert_false(measure(r, "op fused").is_measured[METRIC_WAIT]);
}

static void the_late_rank_is_the_slowest(void **state) {
    const sample result = measure(*state, "op all-reduce ranks 3 elements 1K late-us 100000");
    assert_true(sample_get(&result, METRIC_SLOWEST_BY) > 0);
    assert_true(sample_get(&result, METRIC_SLOWEST_RANK) == 2);
    assert_false(measure(*state, "op all-reduce ranks 1").is_measured[METRIC_SLOWEST_RANK]);
}

static void bandwidths_are_those_of_nccl_tests(void **state) {
    static const struct {
        const char *words;
        double bytes, bus_factor;
    } rows[] = {
        {"op all-reduce ranks 4 elements 4K", 8192, 1.5},
        {"op reduce-scatter ranks 4 elements 4K out fp32", 16384, 0.75},
        {"op all-gather ranks 4 elements 4K", 32768, 0.75},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const sample result = measure(*state, rows[i].words);
        assert_float_equal(sample_get(&result, METRIC_ALGBW) * result.seconds, rows[i].bytes, 0.01);
        assert_float_equal(sample_get(&result, METRIC_BUSBW) / sample_get(&result, METRIC_ALGBW),
                           rows[i].bus_factor, 1e-6);
    }
}

/* A rank that the test drives itself, to read its memory. */
typedef struct own_rank {
    rank *self;
    rank_task task;
    reply answer;
} own_rank;

static qc_status create_named(void *name, uint64_t serial, qc_comm_options *options,
                              qc_comm **comm) {
    (void)serial;
    options->name = name;
    return qc_comm_create(options, comm);
}

static void *load_and_time(void *argument) {
    own_rank *own = argument;
    static const task_kind kinds[] = {TASK_LOAD, TASK_JOIN, TASK_TIME};
    own->answer.done = true;
    for (size_t i = 0; own->answer.done && i < COUNT_OF(kinds); i++) {
        own->task.kind = kinds[i];
        rank_do_task(own->self, &own->task, &own->answer);
    }
    return NULL;
}

static void sums_in_place_stay_finite(void **state) {
    const runner *r = *state;
    static const char *const types[] = {"fp32", "fp16", "bf16"};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        AUTO_FREE char *name = text_printf("finite-%d-%zu", getpid(), t);
        AUTO_FREE char *words =
            text_printf("op all-reduce in %s out %s in-place on values outliers elements 2K",
                        types[t], types[t]);
        const bench_case c = case_of(words);
        const rank_launch launch = {ALL_RANKS, create_named, .context = name};
        own_rank ranks[2];
        for (int i = 0; i < 2; i++)
            ranks[i] = (own_rank){rank_create(&r->setup, launch, i),
                                  .task = {.c = c, .calls = 144, .stores = USUAL_STORES}};
        pthread_t other;
        assert_int_equal(pthread_create(&other, NULL, load_and_time, &ranks[1]), 0);
        load_and_time(&ranks[0]);
        pthread_join(other, NULL);
        for (int i = 0; i < 2; i++) {
            assert_true(ranks[i].answer.done);
            const buffers *at = &ranks[i].self->at;
            assert_ptr_equal(at->output.data, at->inputs[0].data);
            for (size_t k = 0; k < c.elements; k++)
                assert_true(isfinite(qc_load_float(at->output.data, c.out, k)));
            rank_destroy(ranks[i].self);
        }
    }
}

static void rows_say_what_ran(void **state) {
    sample result = measure(*state, "op fused elements 5000 workers 4 chunk 2000");
    assert_int_equal(result.tuning.chunk_elements, 2048);
    assert_int_equal(result.tuning.active_workers, 3);
    assert_float_equal(sample_get(&result, METRIC_IMBALANCE), 2048 * 3 / 5000.0, 1e-6);
    assert_true(result.bytes == 2 * (5000 + 40 * 4) + 2 * 5000);
    assert_false(result.is_measured[METRIC_SNR]);

    result = measure(*state, "op all-reduce in bf16 ranks 4 elements 4K algorithm two-shot");
    assert_true(sample_get(&result, METRIC_SENT_BYTES) == 3 * (1024 + 8 * 4) + 3 * 2048);
    assert_true(sample_get(&result, METRIC_SNR) < sample_get(&result, METRIC_BF16_SNR));
    assert_true(sample_get(&result, METRIC_HOSTS) == 1);
    assert_non_null(strchr(result.cpus, '|'));
    assert_int_equal(measure(*state, "op all-reduce impl reference").tuning.chunk_elements, 1024);
}

static void a_wrong_element_on_any_rank_is_counted(void **state) {
    runner *r = *state;
    rank_task task = {.c = case_of("op all-reduce ranks 3 elements 1000"), .verify = true};
    task.stores = USUAL_STORES;
    task.calls = 1;
    SURELY(prepare_case(r, &task, &why) && give_task(r, &task, TASK_TIME, &why));
    SURELY(give_task(r, &task, TASK_INSPECT, &why));
    assert_int_equal(gather_checks(r, 3).wrong.count, 0);
    /* Staged again, the right outputs are poisoned; and this time no call is made. */
    SURELY(prepare_case(r, &task, &why) && give_task(r, &task, TASK_INSPECT, &why));
    assert_int_equal(gather_checks(r, 3).wrong.count, 3000);
}

static void neighbours_share_a_group_until_memory_is_short(void **state) {
    runner *r = *state;
    const launch_state *threads = &r->launches[LAUNCH_THREADS],
                       *processes = &r->launches[LAUNCH_PROCESSES];
    measure(r, "op all-reduce launch processes");
    measure(r, "op all-reduce chunk 1K");
    const uint64_t serial = threads->comm_serial;
    measure(r, "op all-reduce chunk 4K algorithm two-shot");
    assert_int_equal(threads->comm_serial, serial);
    assert_true(processes->held_bytes[0] > 0);

    const bench_case c = case_of("op all-reduce");
    r->available_bytes = case_memory_bytes(&c);
    assert_true(runner_can_run(r, &c, &why));
    assert_int_equal(measure(r, "op all-reduce").wrong, 0);
    assert_int_equal(processes->held_bytes[0], 0);
    r->available_bytes--;
    assert_false(runner_can_run(r, &c, &why));
    assert_non_null(strstr(why.text, "memory"));
}

static void a_failed_set_up_is_reported_and_survived(void **state) {
    const bench_case c = case_of("op all-reduce");
    asked.profile = "no-such-profile";
    assert_false(runner_measure(*state, &c, 1e-5, &(sample){0}, &why));
    assert_non_null(strstr(why.text, "no-such-profile"));
    asked.profile = "";
    assert_int_equal(measure(*state, "op all-reduce").wrong, 0);
}

static void spoil_input(const qc_kernels *kernels, const operands *o, tensor out,
                        const qc_source *in, size_t elements, unsigned hints) {
    o->op->apply(kernels, o, out, in, elements, hints);
    memset((void *)in[1].data, 0x55, 1);
}

static apply_fn *prepare_to_spoil(const bench_case *c, problem *unused) {
    (void)c, (void)unused;
    return spoil_input;
}

static void a_built_in_kernel_is_guarded_as_its_row_says(void **state) {
    const impl_info plain = impls[IMPL_PLAIN];
    sample result;
    impls[IMPL_PLAIN].prepare = prepare_to_spoil;
    const bench_case c = case_of("op fused impl plain elements 1000");
    assert_false(runner_measure(*state, &c, 1e-5, &result, &why));
    assert_non_null(strstr(why.text, "in the timed calls, the kernel wrote to its input"));
    assert_null(result.failure);

    impls[IMPL_PLAIN].is_contained = impls[IMPL_QCOLL].is_contained = true;
    assert_false(runner_measure(*state, &c, 1e-5, &result, &why));
    assert_non_null(strstr(result.failure, "in a trial call with 1 element, the kernel wrote"));
    assert_int_equal(measure(*state, "op fused elements 1000").wrong, 0);
    impls[IMPL_PLAIN] = plain;
    impls[IMPL_QCOLL].is_contained = false;
}

#define RUNNER_TEST(name) cmocka_unit_test_setup_teardown(name, open_runner, close_runner)

int main(void) {
    const struct CMUnitTest tests[] = {
        RUNNER_TEST(random_cases_verify_in_any_order),
        RUNNER_TEST(a_late_rank_adds_its_delay),
        RUNNER_TEST(percentiles_and_phases_see_a_late_rank),
        RUNNER_TEST(the_late_rank_is_the_slowest),
        RUNNER_TEST(bandwidths_are_those_of_nccl_tests),
        RUNNER_TEST(sums_in_place_stay_finite),
        RUNNER_TEST(rows_say_what_ran),
        RUNNER_TEST(a_wrong_element_on_any_rank_is_counted),
        RUNNER_TEST(neighbours_share_a_group_until_memory_is_short),
        RUNNER_TEST(a_built_in_kernel_is_guarded_as_its_row_says),
        RUNNER_TEST(a_failed_set_up_is_reported_and_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
