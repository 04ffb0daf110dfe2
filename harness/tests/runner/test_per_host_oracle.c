/* The oracle of per-host sums, against sums worked by hand and against the public API. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "data/verify.h"
#include "format/format.h"
#include "platform/random.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

enum { MOST_RANKS = 7, ELEMENTS = 300 };

/* Each rank has two fp32 elements. Returns the second of the sum. */
static float second_of(operands job, const float (*values)[2]) {
    qc_source in[MOST_RANKS];
    for (int rank = 0; rank < job.ranks; rank++)
        in[rank] = (qc_source){values[rank], NULL};
    job.input = job.output = QC_PLAIN_FP32;
    job.group = QC_MIN_GROUP;
    float sum[2];
    sum_per_host(&job, in, 2, sum);
    return sum[1];
}

static void hosts_go_by_their_lowest_rank(void **state) {
    (void)state;
    const float values[][2] = {{0, 0x1p30f}, {0, 1}, {0, -0x1p30f}};
    operands job = {.routes = qc_ops[QC_ALL_REDUCE],
                    .ranks = 3,
                    .host_of = (const int[]){5, 2, 5},
                    .crossing = QC_PLAIN_FP32};
    assert_true(second_of(job, values) == 1);
    job.host_of = (const int[]){0, 2, 1}; /* in the order of these numbers the 1 would survive */
    assert_true(second_of(job, values) == 0);
}

/* The first elements make each host's scale 1, and that of three hosts' sum 3. */
static void only_what_crosses_is_quantized(void **state) {
    (void)state;
    const float values[][2] = {{127, 0.375f}, {0, 0.375f}, {127, 1.25f}, {127, 2.25f}};
    operands job = {.routes = qc_ops[QC_ALL_REDUCE],
                    .ranks = 3,
                    .crossing = qc_format_encoding((qc_format){.codes = QC_INT8})};
    assert_true(second_of(job, values) == 2);
    job.ranks = 2;
    assert_true(second_of(job, values) == 0.75f);
    job.host_of = (const int[]){0, 1};
    assert_true(second_of(job, (const float[][2]){{127, 0.375f}, {127, 1.25f}}) == 1);
    job.ranks = 4;
    job.host_of = (const int[]){0, 0, 1, 2};
    assert_true(second_of(job, values) == 3);
    job.routes = qc_ops[QC_REDUCE_SCATTER];
    assert_true(second_of(job, values) == 4);
}

static void round_trip(qc_format format, float *values) {
    uint8_t codes[ELEMENTS];
    float scales[ELEMENTS];
    assert_int_equal(qc_quantize(format, ELEMENTS, values, QC_FP32, codes, scales), QC_OK);
    assert_int_equal(qc_dequantize(format, ELEMENTS, codes, scales, values, QC_FP32), QC_OK);
}

static void any_hosts_give_what_the_public_quantizer_does(void **state) {
    (void)state;
    const qc_format formats[] = {{QC_INT8, QC_SCALE_PT, 128, QC_MX_CEIL},
                                 {QC_E2M1, QC_SCALE_MX, 32, QC_MX_FLOOR}};
    for (uint64_t trial = 0, seed = 1; trial < 200; trial++) {
        const qc_format format = formats[trial % 2];
        const int ranks = 1 + (int)qc_random_below(&seed, MOST_RANKS);
        float values[MOST_RANKS][ELEMENTS], sums[MOST_RANKS][ELEMENTS] = {0};
        qc_source in[MOST_RANKS];
        int host_of[MOST_RANKS], hosts = 0;
        for (int rank = 0; rank < ranks; rank++) {
            host_of[rank] = (int)qc_random_below(&seed, (uint64_t)hosts + 1);
            hosts += host_of[rank] == hosts;
            in[rank] = (qc_source){values[rank], NULL};
            for (int i = 0; i < ELEMENTS; i++)
                sums[host_of[rank]][i] += values[rank][i] = (float)qc_random_unit(&seed) - 0.5f;
        }
        float due[ELEMENTS] = {0}, got[ELEMENTS];
        for (int host = 0; host < hosts; host++) {
            if (hosts > 1) round_trip(format, sums[host]);
            for (int i = 0; i < ELEMENTS; i++)
                due[i] += sums[host][i];
        }
        if (hosts > 2) round_trip(format, due);
        const operands job = {.routes = qc_ops[QC_ALL_REDUCE],
                              .ranks = ranks,
                              .host_of = host_of,
                              .input = QC_PLAIN_FP32,
                              .crossing = qc_format_encoding(format),
                              .output = QC_PLAIN_FP32,
                              .group = format.group_elements,
                              .mx_rule = format.mx_rule};
        sum_per_host(&job, in, ELEMENTS, got);
        assert_memory_equal(got, due, sizeof due);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hosts_go_by_their_lowest_rank),
        cmocka_unit_test(only_what_crosses_is_quantized),
        cmocka_unit_test(any_hosts_give_what_the_public_quantizer_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
