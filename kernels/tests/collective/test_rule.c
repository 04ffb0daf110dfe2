#include "group.h"
#include "layout/partition.h"
#include "platform/cpu.h"
#include "platform/random.h"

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
                     qc_cpu_info()->l2_bytes / 16 / 1024 * 1024);
}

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_upstream_rule_gives_its_known_chunks),
        cmocka_unit_test(the_dynamic_rule_is_capped_by_the_cache_instead),
        cmocka_unit_test(a_balanced_chunk_leaves_no_worker_far_ahead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
