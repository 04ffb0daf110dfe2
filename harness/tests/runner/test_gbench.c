#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "runner/gbench.h"

typedef struct fake {
    int batches;
    int fails_at;
    int64_t last_iterations;
} fake;

/* Claims a millisecond a call, and takes no time. */
static bool run_fake(void *context, int64_t iterations, double *seconds) {
    fake *f = context;
    f->last_iterations = iterations;
    *seconds = 1e-3 * (double)iterations;
    return ++f->batches != f->fails_at;
}

static void batches_grow_to_the_minimum_time(void **state) {
    (void)state;
    fake f = {0};
    gbench_run run;
    assert_true(gbench_repetition(run_fake, &f, 0, 2, &run));
    assert_in_range(run.iterations, 2000, 4000);
    assert_int_equal(run.iterations, f.last_iterations);
    assert_float_equal(run.seconds, 1e-3, 1e-9);
}

static void a_given_count_is_one_batch(void **state) {
    (void)state;
    fake f = {0};
    gbench_run run;
    assert_true(gbench_repetition(run_fake, &f, 7, 2, &run));
    assert_int_equal(f.batches, 1);
    assert_int_equal(run.iterations, 7);
}

static void a_failed_batch_ends_the_repetition(void **state) {
    (void)state;
    fake f = {.fails_at = 2};
    gbench_run run;
    assert_false(gbench_repetition(run_fake, &f, 0, 2, &run));
    assert_int_equal(f.batches, 2);
    assert_true(gbench_repetition(run_fake, &f, 1, 2, &run));
}

/* Google Benchmark reads its environment before main(). CTest sets some, which must not matter. */
int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_grow_to_the_minimum_time),
        cmocka_unit_test(a_given_count_is_one_batch),
        cmocka_unit_test(a_failed_batch_ends_the_repetition),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
