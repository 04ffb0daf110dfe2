/* The checker's core, by example. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "commands/check/shadow/findings.h"
#include "commands/check/shadow/shadow.h"

enum { THREADS = 3, FLAG = 7, LIMIT_BYTES = 64 << 10 };
#define REGION_BYTES ((size_t)1 << 40)

static const int everyone[THREADS] = {0, 1, 2};
static qc_shadow *shadow;
static qc_findings found;

static void collect(void *findings, const qc_finding *finding) {
    qc_findings_add(findings, finding);
}

static int set_up(void **state) {
    (void)state;
    found = (qc_findings){0};
    shadow = qc_shadow_create(THREADS, LIMIT_BYTES, collect, &found);
    qc_shadow_add_region(shadow, REGION_BYTES);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    qc_shadow_destroy(shadow);
    return 0;
}

#define TOUCH(first, count, ...)                                                                   \
    qc_shadow_access(shadow, (qc_bytes){0, first, count}, &(qc_access){__VA_ARGS__})
#define READ(first, count, ...) TOUCH(first, count, .thread = __VA_ARGS__)
#define WRITE(first, count, ...) TOUCH(first, count, .write = true, .thread = __VA_ARGS__)

static const qc_finding *only(qc_hazard hazard, size_t first, size_t count) {
    assert_int_equal(qc_findings_count(&found), 1);
    assert_int_equal(found.counts[hazard], 1);
    assert_int_equal(found.kept[hazard][0].bytes.first, first);
    assert_int_equal(found.kept[hazard][0].bytes.count, count);
    return &found.kept[hazard][0];
}

static void signal_flag(int from, int to) {
    qc_shadow_release(shadow, from, FLAG);
    qc_shadow_acquire(shadow, to, FLAG);
}

static void flag_traffic_is_no_race(void **state) {
    (void)state;
    WRITE(0, 64, 0);
    signal_flag(0, 1);
    READ(0, 64, 1);
    signal_flag(1, 2);
    WRITE(0, 64, 2);
    assert_int_equal(qc_findings_count(&found), 0);
}

static void reads_of_written_bytes_are_remembered(void **state) {
    (void)state;
    WRITE(0, 64, 0);
    qc_shadow_barrier(shadow, everyone, THREADS);
    READ(8, 16, 1);
    WRITE(0, 64, 2);
    const qc_finding *race = only(QC_READ_WRITE, 8, 16);
    assert_int_equal(race->earlier.thread, 1);
    assert_int_equal(race->later.thread, 2);
    assert_int_equal(race->gap, QC_GAP_NO_EDGE);
}

static void a_relaxed_store_is_named(void **state) {
    (void)state;
    WRITE(0, 4, 0);
    qc_shadow_store_relaxed(shadow, 0, FLAG, (qc_site){"flag.c", 12});
    qc_shadow_acquire(shadow, 1, FLAG);
    READ(0, 4, 1);
    const qc_finding *race = only(QC_WRITE_READ, 0, 4);
    assert_int_equal(race->gap, QC_GAP_RELAXED);
    assert_int_equal(race->relaxed.line, 12);
}

static void a_fence_after_the_release_is_too_late(void **state) {
    (void)state;
    WRITE(0, 4, 0, .streaming = true);
    qc_shadow_fence(shadow, 0);
    WRITE(4, 4, 0, .streaming = true);
    qc_shadow_release(shadow, 0, FLAG);
    qc_shadow_fence(shadow, 0);
    qc_shadow_acquire(shadow, 1, FLAG);
    READ(0, 8, 1);
    assert_int_equal(only(QC_WRITE_READ, 4, 4)->gap, QC_GAP_NO_FENCE);
}

static void unwritten_bytes_are_reported(void **state) {
    (void)state;
    WRITE(0, 10, 0);
    READ(0, 16, 0);
    assert_false(only(QC_NEVER_WRITTEN, 10, 6)->has_earlier);
}

static void bytes_of_an_earlier_round_are_stale(void **state) {
    (void)state;
    WRITE(0, 16, 0, .round = 1);
    WRITE(0, 10, 0, .round = 2);
    READ(0, 16, 0, .round = 2);
    assert_int_equal(only(QC_STALE, 10, 6)->earlier.round, 1);
}

static void results_may_not_overlap_even_in_order(void **state) {
    (void)state;
    WRITE(0, 10, 0, .result = true);
    signal_flag(0, 1);
    WRITE(8, 10, 1, .result = true);
    WRITE(0, 18, 1, .result = true, .round = 1);
    assert_int_equal(only(QC_RESULT_OVERLAP, 8, 2)->gap, QC_GAP_NONE);
}

static void an_input_left_in_place_is_no_result(void **state) {
    (void)state;
    WRITE(0, 16, 0);
    WRITE(0, 12, 0, .result = true);
    READ(0, 16, 0, .result = true);
    only(QC_RESULT_MISSING, 12, 4);
}

static void bounds_are_exact(void **state) {
    (void)state;
    assert_true(WRITE(REGION_BYTES - 4, 4, 0));
    assert_false(READ(REGION_BYTES - 4, 32, 0));
    only(QC_OUT_OF_BOUNDS, REGION_BYTES, 28);
}

static void neighbours_merge_in_any_order(void **state) {
    (void)state;
    WRITE(0, 100, 0);
    WRITE(30, 10, 1, .label = 3);
    WRITE(10, 10, 1, .label = 1);
    assert_int_equal(qc_findings_count(&found), 2);
    WRITE(20, 10, 1, .label = 2);
    assert_int_equal(only(QC_WRITE_WRITE, 10, 30)->later.label, 1);
}

static void a_full_list_counts_what_it_drops(void **state) {
    (void)state;
    for (size_t i = 0; i < QC_KEPT_FINDINGS + 5; i++)
        READ(2 * i, 1, 0);
    assert_int_equal(qc_findings_count(&found), QC_KEPT_FINDINGS);
    assert_int_equal(found.dropped, 5);
}

static void overwriting_gives_memory_back(void **state) {
    (void)state;
    for (size_t round = 0; round < 1000; round++) {
        WRITE(0, REGION_BYTES, 0);
        for (size_t i = 0; i < 20; i++)
            READ((i << 30) + round, 100, 0);
    }
    assert_false(qc_shadow_exhausted(shadow));
}

static void the_limit_is_never_passed_in_silence(void **state) {
    (void)state;
    size_t accepted = 0;
    while (accepted < LIMIT_BYTES && WRITE(2 * accepted, 1, 0))
        accepted++;
    assert_in_range(accepted, 100, LIMIT_BYTES - 1);
    assert_true(qc_shadow_exhausted(shadow));
    assert_in_range(qc_shadow_peak_bytes(shadow), LIMIT_BYTES / 2, LIMIT_BYTES);
    assert_false(READ(0, 1, 0));
    assert_null(qc_shadow_create(1000, LIMIT_BYTES, collect, &found));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(flag_traffic_is_no_race),
        TEST(reads_of_written_bytes_are_remembered),
        TEST(a_relaxed_store_is_named),
        TEST(a_fence_after_the_release_is_too_late),
        TEST(unwritten_bytes_are_reported),
        TEST(bytes_of_an_earlier_round_are_stale),
        TEST(results_may_not_overlap_even_in_order),
        TEST(an_input_left_in_place_is_no_result),
        TEST(bounds_are_exact),
        TEST(neighbours_merge_in_any_order),
        TEST(a_full_list_counts_what_it_drops),
        TEST(overwriting_gives_memory_back),
        TEST(the_limit_is_never_passed_in_silence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
