/* What the public quantizer promises, and the order of a sum, with no oracle involved. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "format/codec.h"
#include "platform/random.h"
#include "simd/kernels.h"

enum { GROUP = 32, ELEMENTS = 3 * GROUP };

typedef struct round_trip {
    uint8_t codes[ELEMENTS];
    float scales[3], values[ELEMENTS];
} round_trip;

static qc_format format_of(qc_encoding encoding, qc_mx_rule rule) {
    return (qc_format){qc_encodings[encoding].type, qc_encodings[encoding].scale, GROUP, rule};
}

static round_trip quantize_and_back(qc_format format, const float in[ELEMENTS]) {
    round_trip trip;
    assert_int_equal(qc_quantize(format, ELEMENTS, in, QC_FP32, trip.codes, trip.scales), QC_OK);
    assert_int_equal(qc_dequantize(format, ELEMENTS, trip.codes, trip.scales, trip.values, QC_FP32),
                     QC_OK);
    return trip;
}

/* The distance between the codes on either side of a magnitude. */
static double step_at(qc_type type, double magnitude) {
    const int exponent = magnitude > 0 ? ilogb(magnitude) : -200;
    switch (type) {
    case QC_INT8: return 1;
    case QC_E4M3: return fmax(ldexp(1, exponent - 3), 0x1p-9);
    case QC_E5M2: return fmax(ldexp(1, exponent - 2), 0x1p-16);
    case QC_E2M1: return fmax(ldexp(1, exponent - 1), 0.5);
    case QC_HIF8:
        return fmax(ldexp(1, exponent - (exponent >= -3) - (exponent >= -7) - (exponent >= -15)),
                    0x1p-22);
    default: fail_msg("step_at() lacks %s", qc_type_names[type]); return 0;
    }
}

static void check_half_step(qc_format format, float amax, uint64_t *random) {
    float in[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++) {
        const double share = ldexp(2 * qc_random_unit(random) - 1, i % 2 ? 0 : -(i % 25));
        in[i] = i % GROUP == 5 ? -amax : (float)(amax * share);
    }
    const round_trip trip = quantize_and_back(format, in);
    for (size_t i = 0; i < ELEMENTS; i++) {
        const double scale = qc_load_scale(trip.scales, format.scale, i / GROUP);
        const double magnitude = fabs((double)in[i]);
        const double bound = step_at(format.codes, magnitude / scale) / 2 * scale +
                             (format.scale == QC_SCALE_PT ? magnitude * 0x1p-21 : 0);
        if (!(fabs((double)trip.values[i] - in[i]) <= bound))
            fail_msg("%s, amax %a: %a became %a", qc_type_names[format.codes], amax, in[i],
                     trip.values[i]);
        /* The bound means something only if the scale is no larger than it must be. */
        const double reach = scale * qc_pt_target(format.codes);
        assert_true(reach < amax * (format.scale == QC_SCALE_PT ? 1 + 0x1p-23 : 2));
    }
}

static void stays_within_half_a_step_at_every_magnitude(void **state) {
    (void)state;
    uint64_t random = 1;
    for (qc_encoding encoding = QC_FIRST_QUANTIZED; encoding < QC_ENCODING_COUNT; encoding++) {
        const qc_format format = format_of(encoding, QC_MX_CEIL);
        if (qc_types[format.codes].is_rotated) continue; /* see test_rotation.c */
        const float largest = format.scale == QC_SCALE_PT ? 0x1.FEp127f : 0x1p127f;
        for (int exponent = -110; exponent <= 127; exponent++) {
            const double mantissas[] = {1, 1.5, 1.75, 2 - 0x1p-23, 1 + qc_random_unit(&random)};
            for (size_t i = 0; i < 5; i++)
                check_half_step(format, fminf((float)ldexp(mantissas[i], exponent), largest),
                                &random);
        }
    }
}

static void floor_clips_where_ceil_doubles_the_scale(void **state) {
    (void)state;
    const float in[ELEMENTS] = {[0] = 500, [GROUP] = 448};
    const round_trip floored = quantize_and_back(format_of(QC_E4M3_MX, QC_MX_FLOOR), in);
    const round_trip ceiled = quantize_and_back(format_of(QC_E4M3_MX, QC_MX_CEIL), in);
    assert_memory_equal(floored.scales, ((uint8_t[]){127, 127, 0}), 3);
    assert_memory_equal(ceiled.scales, ((uint8_t[]){128, 127, 0}), 3);
    assert_true(floored.values[0] == 448 && ceiled.values[0] == 512);
}

static void keeps_zeros_and_shows_faults(void **state) {
    (void)state;
    const float faults[] = {NAN, INFINITY, -INFINITY};
    for (qc_encoding encoding = QC_FIRST_QUANTIZED; encoding < QC_ENCODING_COUNT; encoding++) {
        for (size_t fault = 0; fault < 3; fault++) {
            const float in[ELEMENTS] = {
                [3] = -0.0f, [GROUP] = 1, [GROUP + 9] = faults[fault], [2 * GROUP] = 2};
            const round_trip trip = quantize_and_back(format_of(encoding, QC_MX_CEIL), in);
            for (int i = 0; i < GROUP; i++) {
                assert_int_equal(qc_float_bits(trip.values[i]), 0);
                assert_true(isnan(trip.values[GROUP + i]));
            }
            assert_true(isnan(qc_load_scale(trip.scales, qc_encodings[encoding].scale, 1)));
            assert_true(fabsf(trip.values[ELEMENTS - GROUP] - 2) < 1e-6f);
        }
    }
}

static float sum_of_three(const qc_kernels *kernels, const int8_t codes[3], const float scales[3]) {
    const qc_source inputs[] = {{codes, scales}, {codes + 1, scales + 1}, {codes + 2, scales + 2}};
    float sum;
    kernels->reduce[QC_INT8_PT][QC_FP32](&sum, inputs, 3, 1, GROUP, 0);
    return sum;
}

static void sums_rounded_products_in_rank_order(void **state) {
    (void)state;
    for (qc_isa isa = QC_ISA_SCALAR; qc_isa_names[isa]; isa++) {
        const qc_kernels *kernels = qc_kernels_for(isa);
        if (!kernels) continue;
        assert_true(sum_of_three(kernels, (int8_t[]){1, 1, -1}, (float[]){1, 0x1p24f, 0x1p24f}) ==
                    0);
        assert_true(sum_of_three(kernels, (int8_t[]){1, -1, 1}, (float[]){0x1p24f, 0x1p24f, 1}) ==
                    1);
        const float inexact[] = {0x1.000002p0f, 0x1.000002p0f, 1};
        assert_true(sum_of_three(kernels, (int8_t[]){3, -3, 0}, inexact) == 0);
        const float zero = sum_of_three(kernels, (int8_t[]){0, 0, 0}, (float[]){-1, -1, -1});
        assert_int_equal(qc_float_bits(zero), 0);
    }
}

static void assert_refused(qc_status status, const char *cause) {
    assert_int_equal(status, QC_ERROR_ARGUMENT);
    if (!strstr(qc_last_error(), cause)) fail_msg("no '%s' in: %s", cause, qc_last_error());
}

static void refuses_bad_arguments(void **state) {
    (void)state;
    float floats[GROUP] = {0}, scale;
    uint8_t codes[GROUP];
    const qc_format good = {.codes = QC_INT8};
    const qc_format unpaired = {.codes = QC_INT8, .scale = QC_SCALE_MX};
    const qc_format odd_group = {.codes = QC_INT8, .group_elements = 48};
    assert_refused(qc_quantize(unpaired, GROUP, floats, QC_FP32, codes, &scale),
                   "mx scales go with e4m3, e5m2");
    assert_refused(qc_quantize(odd_group, GROUP, floats, QC_FP32, codes, &scale), "power of two");
    assert_refused(qc_quantize(good, GROUP, floats, QC_INT8, codes, &scale), "input type");
    assert_refused(qc_quantize(good, GROUP, floats, QC_FP32, codes, NULL), "scales buffer is NULL");
    assert_refused(qc_quantize(good, GROUP, floats, QC_FP32, floats + 31, &scale), "overlap");
    assert_refused(qc_quantize(good, SIZE_MAX, floats, QC_FP32, codes, &scale), "elements");
    assert_refused(qc_dequantize(good, GROUP, codes, &scale, floats, (qc_type)99), "output type");
    assert_refused(qc_dequantize(good, GROUP, codes, &scale, NULL, QC_FP32), "output buffer");
    assert_int_equal(qc_quantize(good, 0, NULL, QC_BF16, NULL, NULL), QC_OK);
    assert_int_equal(qc_dequantize(good, 0, NULL, NULL, NULL, QC_BF16), QC_OK);
    assert_null(qc_kernels_for((qc_isa)99));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stays_within_half_a_step_at_every_magnitude),
        cmocka_unit_test(floor_clips_where_ceil_doubles_the_scale),
        cmocka_unit_test(keeps_zeros_and_shows_faults),
        cmocka_unit_test(sums_rounded_products_in_rank_order),
        cmocka_unit_test(refuses_bad_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
