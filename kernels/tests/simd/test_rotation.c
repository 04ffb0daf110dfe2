/* What int8r promises, through the public functions and with no oracle involved. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "format/codec.h"
#include "platform/random.h"
#include "simd/kernels.h"

#define FOR_GROUPS(name) for (uint32_t name = QC_MIN_GROUP; (name) <= QC_MAX_GROUP; (name) *= 2)

static uint64_t seed = 1;

/* One group of `length` elements. */
typedef struct round_trip {
    int8_t codes[QC_MAX_GROUP];
    float scale, values[QC_MAX_GROUP];
} round_trip;

static round_trip quantize_and_back(qc_type codes, const float *in, size_t length, qc_type type) {
    const qc_format format = {.codes = codes, .group_elements = QC_MAX_GROUP};
    round_trip trip;
    float out[QC_MAX_GROUP];
    assert_int_equal(qc_quantize(format, length, in, QC_FP32, trip.codes, &trip.scale), QC_OK);
    assert_int_equal(qc_dequantize(format, length, trip.codes, &trip.scale, out, type), QC_OK);
    for (size_t i = 0; i < length; i++)
        trip.values[i] = qc_load_float(out, type, i);
    return trip;
}

static double squared_error(qc_type codes, const float *in, size_t length) {
    const round_trip trip = quantize_and_back(codes, in, length, QC_FP32);
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += pow((double)trip.values[i] - in[i], 2);
    return sum;
}

static double normal(void) {
    const double radius = sqrt(-2 * log(1 - qc_random_unit(&seed)));
    return radius * cos(2 * M_PI * qc_random_unit(&seed));
}

/* The RMS error of int8r over that of int8. One element of each group is `outlier` larger. */
static double error_ratio(size_t length, double mean, double deviation, float outlier) {
    double rotated = 0, plain = 0;
    for (size_t done = 0; done < 4000; done += length) {
        float in[QC_MAX_GROUP];
        for (size_t i = 0; i < length; i++)
            in[i] = (float)(mean + deviation * normal());
        in[qc_random_below(&seed, length)] += outlier;
        rotated += squared_error(QC_INT8R, in, length);
        plain += squared_error(QC_INT8, in, length);
    }
    return rotated == plain ? 1 : sqrt(rotated / plain);
}

static void errs_like_int8_on_normal_values_at_any_length(void **state) {
    (void)state;
    for (size_t length = 1; length <= QC_MAX_GROUP; length++) {
        const double ratio = error_ratio(length, 0, 1, 0);
        if (!(ratio <= 1.5)) fail_msg("%zu elements: %.2f times int8's error", length, ratio);
    }
}

static void errs_like_int8_on_nearly_equal_values(void **state) {
    (void)state;
    for (size_t length = 1; length <= QC_MAX_GROUP; length += length < 128 ? 1 : 32) {
        for (int digits = 1; digits <= 5; digits++) {
            const double ratio = error_ratio(length, -3.7, pow(10, -digits), 0);
            if (!(ratio <= 1.6))
                fail_msg("%zu elements within 1e-%d: %.2f times int8's error", length, digits,
                         ratio);
        }
    }
}

static void spreads_an_outlier(void **state) {
    (void)state;
    FOR_GROUPS (group)
        assert_true(error_ratio(group, 0, 1, 100) < 2.5 / sqrt(group));
}

/* The matrix, written out: Sylvester's, after a sign for each two adjacent ones of the index. */
static void gives_the_codes_of_the_hadamard_matrix(void **state) {
    (void)state;
    FOR_GROUPS (group) {
        float in[QC_MAX_GROUP];
        for (size_t i = 0; i < group; i++)
            in[i] = (float)normal();
        const round_trip trip = quantize_and_back(QC_INT8R, in, group, QC_FP32);
        for (uint32_t row = 0; row < group; row++) {
            double sum = 0;
            for (uint32_t i = 0; i < group; i++)
                sum += (__builtin_popcount(row & i) + __builtin_popcount(i & i >> 1)) % 2 ? -in[i]
                                                                                          : in[i];
            assert_true(fabs(sum / group / trip.scale - trip.codes[row]) < 0.5001);
        }
    }
}

static void stays_within_its_bound_at_every_magnitude(void **state) {
    (void)state;
    for (int exponent = -149; exponent <= 127; exponent++) {
        const size_t length = exponent % 2 ? 128 : 1 + qc_random_below(&seed, QC_MAX_GROUP);
        float in[QC_MAX_GROUP];
        for (size_t i = 0; i < length; i++)
            in[i] = (float)ldexp(3.99 * qc_random_unit(&seed) - 1.995, exponent);
        const round_trip trip = quantize_and_back(QC_INT8R, in, length, QC_FP32);
        const double bound = fmax((double)length * trip.scale / 2, 0x1p-139);
        for (size_t i = 0; i < length; i++)
            assert_true(fabs((double)trip.values[i] - in[i]) <= bound);
        assert_true(trip.scale <= fmax(ldexp(2, exponent), 0x1p-109) / 127);
    }
}

static void keeps_the_largest_values_finite(void **state) {
    (void)state;
    const float largest[] = {[QC_FP32] = FLT_MAX, [QC_FP16] = 65504, [QC_BF16] = 0x1.FEp127f};
    for (int trial = 0; trial < 600; trial++) {
        const qc_type type = (qc_type)(QC_FP32 + trial % 3);
        const size_t length = trial % 2 ? (size_t)1 << qc_random_below(&seed, 11)
                                        : 1 + qc_random_below(&seed, QC_MAX_GROUP);
        float in[QC_MAX_GROUP];
        for (uint32_t i = 0; i < length; i++) {
            const int signs[] = {0, __builtin_parity(i & i >> 1), (int)qc_random_below(&seed, 2)};
            in[i] = signs[trial / 6 % 3] ? -largest[type] : largest[type];
        }
        const round_trip trip = quantize_and_back(QC_INT8R, in, length, type);
        for (size_t i = 0; i < length; i++)
            assert_true(isfinite(trip.values[i]) && trip.values[i] / in[i] > 0.75f);
    }
}

/* Only the elements that are too large overflow, though all share their coefficients. */
static void overflows_where_the_sum_does(void **state) {
    (void)state;
    enum { GROUP = 128 };
    for (qc_type type = QC_FP32; type <= QC_BF16; type++) {
        const float large = type == QC_FP16 ? 60000 : 3e38f, in[GROUP] = {-large, large / 4};
        const round_trip trip = quantize_and_back(QC_INT8R, in, GROUP, type);
        const qc_source inputs[] = {{trip.codes, &trip.scale}, {trip.codes, &trip.scale}};
        float out[GROUP];
        qc_kernels_for(QC_ISA_AUTO)->reduce[QC_INT8R_PT][type](out, inputs, 2, GROUP, GROUP, 0);
        assert_true(qc_load_float(out, type, 0) == -INFINITY);
        for (size_t i = 1; i < GROUP; i++)
            assert_true(fabsf(qc_load_float(out, type, i) / 2 - in[i]) < large / 100);
    }
}

/* A lone coefficient turns back into elements of its own size. The codes of 32 elements with a
 * scale of 1024 may be off by 32 * 1024 / 2 in all, so up to 65504 + 16384 is taken for 65504. */
static void forgives_only_what_the_codes_can_be_off_by(void **state) {
    (void)state;
    enum { GROUP = 32, LAST_FORGIVEN = 79 };
    const float scale = 1024;
    for (int isa = QC_ISA_SCALAR; isa < QC_ISA_COUNT; isa++)
        for (int code = 64; qc_kernels_for(isa) && code <= INT8_MAX; code++) {
            const int8_t codes[GROUP] = {(int8_t)code};
            const qc_source input = {codes, &scale};
            uint16_t out[GROUP];
            qc_kernels_for(isa)->reduce[QC_INT8R_PT][QC_FP16](out, &input, 1, GROUP, GROUP, 0);
            for (size_t i = 0; i < GROUP; i++)
                assert_true(fabsf(qc_load_float(out, QC_FP16, i)) ==
                            (code <= LAST_FORGIVEN ? 65504 : INFINITY));
        }
}

static void a_fault_in_any_piece_spoils_the_group(void **state) {
    (void)state;
    enum { LENGTH = 64 + 8 + 1 };
    for (size_t fault = 0; fault < LENGTH; fault++) {
        float in[LENGTH] = {1, 2, 3};
        in[fault] = fault % 2 ? NAN : INFINITY;
        const round_trip trip = quantize_and_back(QC_INT8R, in, LENGTH, QC_BF16);
        for (size_t i = 0; i < LENGTH; i++)
            assert_true(isnan(trip.values[i]) && !trip.codes[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errs_like_int8_on_normal_values_at_any_length),
        cmocka_unit_test(errs_like_int8_on_nearly_equal_values),
        cmocka_unit_test(spreads_an_outlier),
        cmocka_unit_test(gives_the_codes_of_the_hadamard_matrix),
        cmocka_unit_test(stays_within_its_bound_at_every_magnitude),
        cmocka_unit_test(keeps_the_largest_values_finite),
        cmocka_unit_test(overflows_where_the_sum_does),
        cmocka_unit_test(forgives_only_what_the_codes_can_be_off_by),
        cmocka_unit_test(a_fault_in_any_piece_spoils_the_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
