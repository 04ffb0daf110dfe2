#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#undef fail /* cmocka's; base.h has its own */

#include "platform/random.h"
#include "report/network.h"

enum { TRIALS = 2000 };

static void assert_near(double found, double expected) {
    assert_true(fabs(found / expected - 1) < 1e-4);
}

static double between(uint64_t *random, double low, double high) {
    return low * pow(high / low, qc_random_unit(random));
}

static host_work any_work(uint64_t *random) {
    host_work work = {.scatters = qc_random_below(random, 2)};
    work.cpu_seconds = between(random, 1e-6, 1e-1);
    work.bits = between(random, 1e4, 1e9);
    work.chunks = between(random, 1, 1e3);
    return work;
}

static void bytes_that_leave_a_host(void **state) {
    (void)state;
    const qc_format int8 = {.codes = QC_INT8, .group_elements = 128};
    host_work work = {.bits = sent_bits_per_element(int8, QC_BF16)};
    assert_near(network_host_bytes(&work, 2), 1.03125);
    assert_near(network_host_bytes(&work, 4), 1.546875);
    work = (host_work){.bits = sent_bits_per_element((qc_format){0}, QC_BF16), .scatters = true};
    assert_near(network_host_bytes(&work, 4), 1.5);
}

static void worked_examples(void **state) {
    (void)state;
    /* 2 ms on the wire between two hosts, and 3 ms among four. */
    host_work work = {.cpu_seconds = 1e-3, .bits = 19e6, .chunks = 1};
    assert_near(network_seconds(&work, 2, 10e9), 3e-3 + 5e-6);
    work.chunks = 10;
    assert_near(network_seconds(&work, 2, 10e9), 2.1e-3 + 5e-6);
    assert_near(network_seconds(&work, 4, 10e9), 3.1e-3 + 10e-6);
    assert_near(network_seconds(&work, 2, 100e9), 1.02e-3 + 5e-6);

    /* In one chunk, the bits saved must be worth the time added. In many, the floats' transfer
     * must outlast the quantized call. */
    host_pair pair = {{3e-3, 19e6, 1, false}, {1e-3, 38e6, 1, false}};
    assert_near(network_break_even(&pair, 2), 10e9);
    pair.quantized.chunks = pair.floats.chunks = 1e9;
    assert_near(network_break_even(&pair, 2), 40e9 / 3);
}

static void time_lies_between_overlap_and_none(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        const host_work work = any_work(&random);
        const int hosts = 2 + trial % 7;
        const double speed = between(&random, 1e8, 1e12);
        const double seconds = network_seconds(&work, hosts, speed);
        const double wire = 8 * network_host_bytes(&work, hosts) / speed;
        assert_true(seconds > fmax(work.cpu_seconds, wire));
        assert_true(seconds <= work.cpu_seconds + 1.06 * wire + 2 * NETWORK_LATENCY_SECONDS);
        assert_true(network_seconds(&work, hosts, 2 * speed) < seconds);
        assert_true(network_seconds(&work, hosts + 1, speed) > seconds);
    }
}

static void quantizing_pays_below_the_break_even_only(void **state) {
    (void)state;
    uint64_t random = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        host_pair pair = {.floats = any_work(&random)};
        pair.quantized = pair.floats;
        pair.quantized.bits *= between(&random, 0.1, 0.99);
        pair.quantized.cpu_seconds *= between(&random, 0.5, 20);
        const int hosts = 2 + trial % 7;
        const double speed = between(&random, 1e6, 1e13), limit = network_break_even(&pair, hosts);
        assert_int_equal(speed < limit, network_seconds(&pair.quantized, hosts, speed) <
                                            network_seconds(&pair.floats, hosts, speed));
        assert_true(network_break_even(&pair, hosts + 1) >= limit);

        pair.quantized.bits = pair.floats.bits * 1.01;
        pair.quantized.cpu_seconds = pair.floats.cpu_seconds * 1.01;
        assert_true(network_break_even(&pair, hosts) == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_that_leave_a_host),
        cmocka_unit_test(worked_examples),
        cmocka_unit_test(time_lies_between_overlap_and_none),
        cmocka_unit_test(quantizing_pays_below_the_break_even_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
