/* A sweep prints its tables from memory, and `show` from the file. Both must see the same bits, or
 * a value on a tie is rounded up in one table and down in the other. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#undef fail /* cmocka's; base.h has its own */

#include "platform/random.h"
#include "results/result_writer.h"

enum { REPETITIONS = 200 };

static result_file read_back(json_object *outline, const timed_case *timed) {
    FILE *saved = tmpfile();
    assert_non_null(saved);
    result_print(saved, outline, timed, 1);
    assert_int_equal(fflush(saved), 0);
    AUTO_FREE char *path = text_printf("/proc/self/fd/%d", fileno(saved));
    result_file file;
    assert_true(result_file_read(path, &file, &(problem){0}));
    fclose(saved);
    return file;
}

static void a_result_in_memory_has_the_numbers_of_its_file(void **state) {
    (void)state;
    uint64_t random = 1;
    timed_case timed = {&default_case, .name = case_name(&default_case)};
    for (int i = 0; i < REPETITIONS; i++) {
        sample s = {.seconds = pow(1e-9, qc_random_unit(&random))};
        for (metric which = 0; which < METRIC_COUNT; which++)
            sample_set(&s, which, (double)qc_random_below(&random, 100000) / 24);
        timed_case_add(&timed, &s);
    }
    json_object *outline = json_object_new_object();
    result_file held = result_as_file(outline, &timed, 1), saved = read_back(outline, &timed);

    const result_row *a = held.rows, *b = saved.rows;
    assert_int_equal(a->count, REPETITIONS);
    assert_int_equal(b->count, REPETITIONS);
    assert_memory_equal(a->log_seconds, b->log_seconds, REPETITIONS * sizeof(double));
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        assert_int_equal(a->metrics[i].count, REPETITIONS);
        assert_int_equal(b->metrics[i].count, REPETITIONS);
        assert_memory_equal(a->metrics[i].values, b->metrics[i].values,
                            a->metrics[i].count * sizeof(double));
    }
    result_file_free(&held);
    result_file_free(&saved);
    timed_case_free(&timed);
    json_object_put(outline);
}

/* Draws a few axes from values that names leave out, spell in a special way, or make void. */
static bench_case random_case(uint64_t *random) {
    static const char *const settings[][2] = {
        {"op", "all-reduce"},     {"op", "all-gather"},    {"op", "barrier"},
        {"op", "cast"},           {"impl", "unquantized"}, {"impl", "mpi"},
        {"impl", "plain"},        {"in", "fp16"},          {"format", "e2m1"},
        {"scale", "mx"},          {"shape", "2x3x512"},    {"chunk", "dynamic"},
        {"sum", "per-host"},      {"prefetch", "off"},     {"cache", "cold"},
        {"place", "(2,8):(8,1)"},
    };
    bench_case c = default_case;
    for (int i = 0; i < 5; i++) {
        const char *const *setting = settings[qc_random_below(random, COUNT_OF(settings))];
        assert_true(case_set_axis(&c, axis_find(setting[0]), setting[1], &(problem){0}));
    }
    case_normalize(&c);
    return c;
}

static void a_case_has_the_axes_that_its_name_gives(void **state) {
    (void)state;
    uint64_t random = 1;
    json_object *outline = json_object_new_object();
    for (int i = 0; i < 300; i++) {
        const bench_case c = random_case(&random);
        timed_case timed = {&c, .name = case_name(&c)};
        timed_case_add(&timed, &(sample){.seconds = 1});
        result_file held = result_as_file(outline, &timed, 1), saved = read_back(outline, &timed);
        const row_axes *a = held.rows->axes, *b = saved.rows->axes;
        assert_string_equal(held.rows->key, saved.rows->key);
        assert_memory_equal(&a->given, &b->given, sizeof a->given);
        assert_int_equal(case_compare(&a->values, &b->values), 0);
        assert_null(saved.rows->other_axes);
        result_file_free(&held);
        result_file_free(&saved);
        timed_case_free(&timed);
    }
    json_object_put(outline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_in_memory_has_the_numbers_of_its_file),
        cmocka_unit_test(a_case_has_the_axes_that_its_name_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
