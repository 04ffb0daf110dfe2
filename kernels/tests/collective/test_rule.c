#include "collective/algorithms/algorithm.h"
#include "collective/comm.h"
#include "platform/cpu.h"
#include "platform/random.h"
#include "platform/sizes.h"
#include "ranks.h"
#include "simd/variants.h"

static void a_balanced_chunk_leaves_no_worker_far_ahead(void **state) {
    (void)state;
    assert_int_equal(qc_balanced_chunk((size_t)96 * 7168, 16, 256, 32768), 21504);
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        const size_t elements = 1 + qc_random_below(&seed, (size_t)1 << (10 + i % 24));
        const size_t limit = 256 + qc_random_below(&seed, 1 << 18);
        const int workers = 1 + (int)qc_random_below(&seed, 200);
        const size_t chunk = qc_balanced_chunk(elements, workers, 256, limit);
        assert_true(chunk >= 256 && chunk <= limit && chunk % 256 == 0);
        /* Rounding up to whole units is all that the busiest worker gets beyond its share. */
        const size_t most_chunks = qc_divide_up(qc_divide_up(elements, chunk), (size_t)workers);
        assert_true((most_chunks - 1) * chunk <= elements / (size_t)workers);
    }
}

enum { KIB = 1 << 10, MIB = 1 << 20 };

static qc_setting setting_of(qc_vendor vendor) {
    return (qc_setting){qc_find_machine(vendor, QC_CPU_AVX2),
                        {MIB, (size_t)32 * MIB},
                        .slot_bytes = (size_t)512 * KIB};
}

/* For an input that is sent as it is, with bf16 output. */
static qc_algorithm chosen(qc_setting setting, qc_job job, size_t elements) {
    const qc_encoding_info *sent = &qc_encodings[job.sent];
    qc_call call = {sizeof call, elements, .input_type = sent->type, .output_type = QC_BF16};
    if (!qc_is_float(sent->type)) call.format = (qc_format){sent->type, .scale = sent->scale};
    qc_plan plan;
    assert_int_equal(qc_plan_types(&plan, job.op, &call, (qc_seat){0, job.ranks}, job.workers),
                     QC_OK);
    return qc_choose_algorithm(&plan, &setting, QC_ALGORITHM_AUTO).algorithm;
}

static void auto_chooses_the_algorithm_by_size_ranks_and_distance(void **state) {
    (void)state;
    enum { ONE = QC_ALGORITHM_ONE_SHOT, TWO = QC_ALGORITHM_TWO_SHOT };
    static const struct {
        int ranks, workers;
        qc_encoding sent;
        int elements;
        int on_one_host, across_hosts;
    } cases[] = {
        {2, 1, QC_INT8_PT, 16 * KIB - 1, ONE, ONE}, /* too small for a second handshake */
        {2, 1, QC_INT8_PT, 16 * KIB, TWO, ONE},
        {2, 1, QC_INT8_PT, 170 * KIB, TWO, ONE}, /* three bytes each fill half of the L2 */
        {2, 1, QC_INT8_PT, 171 * KIB, ONE, ONE},
        {2, 8, QC_INT8_PT, MIB, TWO, ONE},
        {2, 1, QC_PLAIN_BF16, 4 * MIB, TWO, ONE}, /* both send as much */
        {3, 1, QC_INT8_PT, 4 * MIB, TWO, ONE},
        {4, 1, QC_INT8_PT, 4 * MIB, TWO, TWO},
        {4, 1, QC_E2M1_MX, 4 * MIB, ONE, ONE},
        {8, 1, QC_INT8_PT, 2 * KIB, ONE, ONE},
        {8, 1, QC_INT8_PT, 3 * KIB, TWO, TWO},
    };
    qc_setting setting = setting_of(QC_VENDOR_OTHER);
    setting.has_buffer = true; /* which rules out the hand-over */
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const qc_job job = {QC_ALL_REDUCE, cases[i].ranks, cases[i].workers, .sent = cases[i].sent};
        for (int spans_hosts = 0; spans_hosts < 2; spans_hosts++) {
            setting.spans_hosts = spans_hosts;
            if ((int)chosen(setting, job, (size_t)cases[i].elements) !=
                (spans_hosts ? cases[i].across_hosts : cases[i].on_one_host))
                fail_msg("case %zu, %s", i, spans_hosts ? "across hosts" : "on one host");
        }
    }
}

static void auto_takes_a_worker_for_each_16k_elements(void **state) {
    (void)state;
    const qc_job job = {QC_ALL_REDUCE, 2, 24, QC_INT8_PT, QC_BF16};
    static const int cases[][2] = {
        {0, 1}, {32 * KIB - 1, 1}, {32 * KIB, 2}, {100 * KIB, 6}, {64 * MIB, 24}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(qc_auto_workers(&job, (size_t)cases[i][0]), cases[i][1]);
}

static void auto_streams_only_what_no_cache_would_hold(void **state) {
    (void)state;
    const size_t mib = MIB;
    const qc_caches with_l3 = {mib, 32 * mib}, without = {2 * mib, 0};
    assert_int_equal(qc_auto_store(&with_l3, 32 * mib), QC_STORE_CACHED);
    assert_int_equal(qc_auto_store(&with_l3, 32 * mib + 1), QC_STORE_STREAM);
    assert_int_equal(qc_auto_store(&without, 16 * mib), QC_STORE_CACHED);
    assert_int_equal(qc_auto_store(&without, 16 * mib + 1), QC_STORE_STREAM);
    const qc_caches large = {2 * mib, 300 * mib};
    assert_int_equal(qc_usable_caches(large, 2).l3_bytes, 64 * mib);
    assert_int_equal(qc_usable_caches(large, 10).l3_bytes, 300 * mib);
    assert_int_equal(qc_output_hints(&with_l3, QC_STORE_CACHED, mib), 0);
    assert_int_equal(qc_output_hints(&with_l3, QC_STORE_STREAM, mib + 1),
                     QC_HINT_STREAM | QC_HINT_PREFETCH);
}

/* A call that two ranks plan, each as if on an EPYC with its own number of L3 caches. */
typedef struct planned {
    qc_op op;
    qc_call call;
    int l3_counts[2];
    qc_tuning tunings[2];
} planned;

static qc_status plan_on_an_epyc(test_ranks *t, qc_comm *comm, int rank) {
    planned *p = (planned *)t->argument;
    comm->setting = setting_of(QC_VENDOR_AMD);
    comm->l3_count = p->l3_counts[rank];
    const qc_status status = qc_plan_call(comm, p->op, &p->call);
    p->tunings[rank] = comm->plan->tuning;
    return status;
}

static const qc_tuning *tunings_of(planned *p, int workers) {
    p->call.struct_bytes = sizeof p->call;
    test_ranks *t = ranks_make(2, (qc_comm_options){.workers = workers}, plan_on_an_epyc, p);
    ranks_run_threads(t);
    assert_all(t, QC_OK, "");
    ranks_free(t);
    return p->tunings;
}

static void a_call_gets_what_the_rules_say(void **state) {
    (void)state;
    const qc_call call = {.elements = (size_t)16 * MIB,
                          .input_type = QC_BF16,
                          .output_type = QC_BF16,
                          .format = {.codes = QC_INT8}};
    planned sum = {QC_ALL_REDUCE, call, .l3_counts = {3, 4}}; /* the two ranks touch 128 MiB */
    const qc_tuning *tunings = tunings_of(&sum, 3);
    assert_int_equal(tunings[0].algorithm, QC_ALGORITHM_HAND_OVER);
    assert_int_equal(tunings[0].active_workers, 3);
    assert_in_range(tunings[0].chunk_elements * 2, 30 * KIB, 32 * KIB); /* an L2 over 32 */
    assert_int_equal(tunings[0].store, QC_STORE_STREAM);
    assert_int_equal(tunings[1].store, QC_STORE_CACHED);
}

static void a_zen_3_streams_a_broadcast_only_between_dies(void **state) {
    (void)state;
    const qc_call call = {
        .elements = (size_t)16 * KIB, .input_type = QC_FP32, .output_type = QC_FP32};
    planned broadcast = {QC_BROADCAST, call, .l3_counts = {1, 2}};
    const qc_tuning *tunings = tunings_of(&broadcast, 1);
    assert_int_equal(tunings[0].store, QC_STORE_CACHED);
    assert_int_equal(tunings[1].store, QC_STORE_STREAM_ALL);
    assert_int_equal(tunings[1].algorithm, QC_ALGORITHM_ONE_SHOT);
}

typedef struct choice {
    int ranks;
    qc_op op;
    size_t elements, chunk, window_bytes, buffer_bytes;
    qc_type codes;
    qc_algorithm expected;
} choice;

static qc_status plan_choice(test_ranks *t, qc_comm *comm, int rank) {
    const choice *c = t->argument;
    const qc_call call = {sizeof call,
                          c->elements,
                          .input_type = QC_BF16,
                          .output_type = QC_BF16,
                          .format = {.codes = c->codes},
                          .chunk_elements = c->chunk};
    const qc_status status = qc_plan_call(comm, c->op, &call);
    t->outcomes[rank].value = comm->plan->tuning.algorithm;
    return status;
}

static void auto_hands_over_where_a_line_has_one_reader_and_the_slots_suffice(void **state) {
    (void)state;
    const qc_algorithm one = QC_ALGORITHM_ONE_SHOT, two = QC_ALGORITHM_TWO_SHOT;
    const qc_algorithm hand_over = QC_ALGORITHM_HAND_OVER;
    const choice choices[] = {
        {2, QC_ALL_REDUCE, KIB, .expected = hand_over},
        {2, QC_ALL_GATHER, MIB, .expected = hand_over},
        {2, QC_ALL_REDUCE, KIB, .codes = QC_HIF8, .expected = one},  /* which has no merged loop */
        {2, QC_ALL_REDUCE, MIB, .codes = QC_INT8R, .expected = one}, /* nor has this */
        {4, QC_ALL_REDUCE, MIB, .codes = QC_INT8R, .expected = two},
        {4, QC_ALL_REDUCE, KIB, .expected = one},
        {4, QC_ALL_REDUCE, MIB, .expected = hand_over},
        {4, QC_REDUCE_SCATTER, KIB, .expected = one},
        {4, QC_REDUCE_SCATTER, MIB, .expected = hand_over},
        {4, QC_ALL_GATHER, MIB, .expected = one},
        {4, QC_ALL_REDUCE, MIB, .window_bytes = (size_t)64 * KIB, .expected = two},
        /* A chunk that only two-shot has room for: its sums take a whole slot. */
        {4, QC_ALL_REDUCE, MIB, (size_t)100 * KIB, .codes = QC_INT8, .expected = two},
        /* Peers may read the buffer directly, unless it is to be quantized. */
        {4, QC_ALL_REDUCE, MIB, .buffer_bytes = KIB, .expected = two},
        {4, QC_ALL_REDUCE, MIB, .buffer_bytes = KIB, .codes = QC_INT8, .expected = hand_over},
    };
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        choice c = choices[i];
        const qc_comm_options options = {.window_bytes = c.window_bytes,
                                         .buffer_bytes = c.buffer_bytes};
        test_ranks *t = ranks_make(c.ranks, options, plan_choice, &c);
        ranks_run_threads(t);
        assert_all(t, QC_OK, "");
        if ((qc_algorithm)t->outcomes[0].value != c.expected) fail_msg("choice %zu", i);
        ranks_free(t);
    }
}

static qc_algorithm for_codes(qc_vendor vendor, qc_op op, int ranks, qc_encoding sent, size_t kib) {
    return chosen(setting_of(vendor), (qc_job){op, ranks, 1, .sent = sent}, kib * KIB);
}

static void a_pair_hands_over_codes_that_are_cheap_to_sum(void **state) {
    (void)state;
    const qc_algorithm one = QC_ALGORITHM_ONE_SHOT, two = QC_ALGORITHM_TWO_SHOT;
    const qc_algorithm hand_over = QC_ALGORITHM_HAND_OVER;
    const qc_vendor xeon = QC_VENDOR_OTHER, epyc = QC_VENDOR_AMD;
    assert_int_equal(for_codes(xeon, QC_ALL_REDUCE, 2, QC_INT8_PT, 1024), hand_over);
    assert_int_equal(for_codes(xeon, QC_ALL_REDUCE, 2, QC_E2M1_MX, 1024), hand_over);
    assert_int_equal(for_codes(xeon, QC_ALL_REDUCE, 2, QC_HIF8_PT, 1024), one);
    assert_int_equal(for_codes(xeon, QC_ALL_REDUCE, 3, QC_INT8_PT, 4), one);
    assert_int_equal(for_codes(xeon, QC_REDUCE_SCATTER, 2, QC_INT8_PT, 1024), one);

    assert_int_equal(for_codes(xeon, QC_ALL_REDUCE, 2, QC_INT8_PT, 48), hand_over);
    assert_int_equal(for_codes(xeon, QC_ALL_REDUCE, 2, QC_INT8_PT, 64), two);
    assert_int_equal(for_codes(epyc, QC_ALL_REDUCE, 2, QC_INT8_PT, 64), hand_over);
}

static void a_cpu_gets_the_row_of_its_vendor_and_generation(void **state) {
    (void)state;
    const unsigned avx2 = QC_CPU_AVX2, avx512 = QC_CPU_AVX2 | QC_CPU_AVX512;
    assert_string_equal(qc_find_machine(QC_VENDOR_AMD, avx512)->name, "Zen 4 and later");
    assert_string_equal(qc_find_machine(QC_VENDOR_AMD, avx2)->name, "Zen 3 and earlier");
    assert_string_equal(qc_find_machine(QC_VENDOR_OTHER, avx2)->name, "Xeon and others");
    assert_string_equal(qc_find_machine(QC_VENDOR_OTHER, 0)->name, "Xeon and others");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_chooses_the_algorithm_by_size_ranks_and_distance),
        cmocka_unit_test(auto_takes_a_worker_for_each_16k_elements),
        cmocka_unit_test(auto_streams_only_what_no_cache_would_hold),
        cmocka_unit_test(auto_hands_over_where_a_line_has_one_reader_and_the_slots_suffice),
        cmocka_unit_test(a_pair_hands_over_codes_that_are_cheap_to_sum),
        cmocka_unit_test(a_cpu_gets_the_row_of_its_vendor_and_generation),
        cmocka_unit_test(a_call_gets_what_the_rules_say),
        cmocka_unit_test(a_zen_3_streams_a_broadcast_only_between_dies),
        cmocka_unit_test(a_balanced_chunk_leaves_no_worker_far_ahead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
