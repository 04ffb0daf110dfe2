/* The reference protocol on real threads and processes, and its chunk rules.
 * The QCOLL_SOAK_ variables work as in the library's soak test. */
#include "cases/baselines/reference.h"
#include "cases/communicator.h"
#include "events.h"
#include "ranks.h"

static qc_status run_series(test_ranks *t, qc_comm *comm, int rank) {
    const uint32_t start = UINT32_MAX - 4;
    comm->custom_calls = start;
    const series_result result = series_run(comm, &t->options[rank], *(const series *)t->argument);
    t->outcomes[rank].value = result.wrong_elements;
    if (result.status || comm->custom_calls < start) return result.status;
    return qc_fail(QC_ERROR_SYSTEM, "the count of reference calls never wrapped");
}

static void its_calls_stay_right_among_those_of_the_library(void **state) {
    (void)state;
    static const int sizes[] = {1, 2, 3, 5, 7, 13};
    const uint64_t seed = (uint64_t)count_from_environment("QCOLL_SOAK_SEED", 1) * 100;
    const long calls = count_from_environment("QCOLL_SOAK_CALLS", 6000) / 10;
    for (int i = 0; i < 12; i++) {
        const int ranks = sizes[i / 2];
        const series wanted = {seed + (uint64_t)i, 60 + calls / ranks / 2, .delays = true,
                               .overrides = {.algorithm = &qc_reference}};
        const qc_comm_options options = {.workers = 1 + i % 3, .buffer_bytes = SERIES_BUFFER_BYTES};
        test_ranks *t = ranks_make(ranks, options, run_series, &wanted);
        (i % 2 ? ranks_run_processes : ranks_run_threads)(t);
        assert_all(t, QC_OK, "");
        for (int rank = 0; rank < ranks; rank++)
            assert_int_equal(t->outcomes[rank].value, 0);
        ranks_free(t);
    }
}

static void whatever_befalls_a_rank_its_calls_are_right_or_fail(void **state) {
    (void)state;
    events_soak(&qc_reference);
}

static void the_upstream_rule_gives_its_known_chunks(void **state) {
    (void)state;
    assert_int_equal(qc_upstream_chunk(524288, 64, QC_BF16), 2048);
    assert_int_equal(qc_upstream_chunk(655360, 64, QC_BF16), 3072);
    assert_int_equal(qc_upstream_chunk(917504, 64, QC_BF16), 4096);
    assert_int_equal(qc_upstream_chunk(2621440, 64, QC_BF16), 10240);
    assert_int_equal(qc_upstream_chunk(2621440, 64, QC_FP32), 8192);
    assert_int_equal(qc_upstream_chunk(1500, 64, QC_FP32), 1024);
    assert_int_equal(qc_upstream_chunk(0, 1, QC_FP32), 1024);
}

static void the_dynamic_rule_is_capped_by_the_cache_instead(void **state) {
    (void)state;
    assert_int_equal(qc_dynamic_chunk(2621440, 64, 3, QC_BF16), 13312);
    assert_int_equal(qc_dynamic_chunk(2621440, 64, 10, QC_BF16), 4096);
    assert_int_equal(qc_dynamic_chunk(1 << 30, 1, 3, QC_BF16),
                     qc_cpu_info()->caches.l2_bytes / 16 / 1024 * 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_calls_stay_right_among_those_of_the_library),
        cmocka_unit_test(whatever_befalls_a_rank_its_calls_are_right_or_fail),
        cmocka_unit_test(the_upstream_rule_gives_its_known_chunks),
        cmocka_unit_test(the_dynamic_rule_is_capped_by_the_cache_instead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
