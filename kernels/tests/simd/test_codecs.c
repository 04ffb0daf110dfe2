/* The scalar codecs against the formats' definitions, since everything else is checked against
 * them. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "format/codec.h"

static void assert_same_float(float got, float wanted) {
    if (isnan(wanted) ? !isnan(got) : qc_float_bits(got) != qc_float_bits(wanted))
        fail_msg("got %a, wanted %a", got, wanted);
}

static void decodes_landmarks(void **state) {
    (void)state;
    static const struct {
        qc_type type;
        uint8_t code;
        float value;
    } landmarks[] = {
        {QC_INT8, 0x80, -128},     {QC_INT8, 0x7F, 127},       {QC_E4M3, 0x01, 0x1p-9f},
        {QC_E4M3, 0x07, 0x7p-9f},  {QC_E4M3, 0x08, 0x1p-6f},   {QC_E4M3, 0x38, 1},
        {QC_E4M3, 0x78, 256},      {QC_E4M3, 0x7E, 448},       {QC_E4M3, 0x7F, NAN},
        {QC_E4M3, 0x80, -0.0f},    {QC_E4M3, 0xFF, NAN},       {QC_E5M2, 0x01, 0x1p-16f},
        {QC_E5M2, 0x3C, 1},        {QC_E5M2, 0x7B, 57344},     {QC_E5M2, 0xFC, -INFINITY},
        {QC_E5M2, 0x7D, NAN},      {QC_E2M1, 0x01, 0.5f},      {QC_E2M1, 0x05, 3},
        {QC_E2M1, 0x0F, -6},       {QC_HIF8, 0x00, 0},         {QC_HIF8, 0x01, 0x1p-22f},
        {QC_HIF8, 0x07, 0x1p-16f}, {QC_HIF8, 0x08, 1},         {QC_HIF8, 0x11, 2.25f},
        {QC_HIF8, 0x18, 0.5f},     {QC_HIF8, 0x2F, 15},        {QC_HIF8, 0x38, 0.125f},
        {QC_HIF8, 0x41, 20},       {QC_HIF8, 0x5C, 0x1p-7f},   {QC_HIF8, 0x6E, 32768},
        {QC_HIF8, 0x7F, 0x3p-16f}, {QC_HIF8, 0xEF, -INFINITY}, {QC_HIF8, 0x80, NAN},
    };
    for (size_t i = 0; i < sizeof landmarks / sizeof *landmarks; i++)
        assert_same_float(qc_decode(landmarks[i].type, landmarks[i].code), landmarks[i].value);
}

static void decodes_every_e8m0(void **state) {
    (void)state;
    for (int code = 0; code < 256; code++)
        assert_same_float(qc_e8m0_value((uint8_t)code), code == 255 ? NAN : ldexpf(1, code - 127));
}

static qc_type sorted_type;

static int by_value(const void *a, const void *b) {
    const float x = qc_decode(sorted_type, *(const uint8_t *)a);
    const float y = qc_decode(sorted_type, *(const uint8_t *)b);
    return (x > y) - (x < y);
}

static void assert_encodes(qc_type type, double value, uint8_t code) {
    assert_int_equal(qc_encode(type, value), code);
    assert_true(qc_decode(type, qc_encode(type, -value)) == -qc_decode(type, code));
}

static void encodes_to_the_nearest_code(void **state) {
    (void)state;
    for (qc_type type = QC_FIRST_CODE_TYPE; qc_is_code(type); type++) {
        uint8_t codes[128];
        size_t count = 0;
        for (int code = 0; code < (qc_is_nibble(type) ? 8 : 128); code++)
            if (isfinite(qc_decode(type, (uint8_t)code))) codes[count++] = (uint8_t)code;
        sorted_type = type;
        qsort(codes, count, 1, by_value);

        for (size_t i = 1; i < count; i++) {
            const uint8_t low = codes[i - 1], high = codes[i];
            const double tie = ((double)qc_decode(type, low) + qc_decode(type, high)) / 2;
            assert_encodes(type, qc_decode(type, high), high);
            assert_encodes(type, tie * (1 - 0x1p-24), low);
            assert_encodes(type, tie * (1 + 0x1p-24), high);
            assert_encodes(type, tie, type == QC_HIF8 || low % 2 ? high : low);
        }
        assert_same_float(qc_decode(type, codes[count - 1]), qc_largest_code_value(type));
        assert_encodes(type, 1e30, codes[count - 1]);
        assert_encodes(type, 1e-30, 0);
    }
}

/* The vector code rounds sums to bf16 a shorter way on this promise. */
static void narrow_ranges_are_narrow(void **state) {
    (void)state;
    for (qc_type type = QC_FIRST_CODE_TYPE; qc_is_code(type); type++)
        for (int code = 0; qc_types[type].narrow_range && code < 1 << qc_types[type].bits; code++) {
            const float value = qc_decode(type, (uint8_t)code);
            assert_true(isnan(value) || (fabsf(value) < 0x1p10f && fmodf(value, 0x1p-9f) == 0));
        }
}

static void every_row_is_whole(void **state) {
    (void)state;
    for (int type = QC_FP32; type < QC_TYPE_COUNT; type++) {
        const qc_type_info *info = &qc_types[type];
        assert_true(qc_type_names[type] && info->safetensors_dtype && info->python_dtypes);
        if (qc_is_plain((qc_type)type)) {
            assert_int_equal(qc_encodings[qc_plain_encoding((qc_type)type)].type, type);
            continue;
        }
        assert_true(info->decode && info->encode && (info->bits == 8 || info->bits == 4));
        const qc_format format = {.codes = (qc_type)type, .scale = qc_default_scale((qc_type)type)};
        assert_null(qc_format_fault(format));
    }
    assert_int_equal(qc_default_scale(QC_E4M3), QC_SCALE_PT);
}

static double half_value(int bits, int mantissa_bits, int bias) {
    const int one = 1 << mantissa_bits, field = bits / one;
    return ldexp(bits % one + (field ? one : 0), (field ? field : 1) - bias - mantissa_bits);
}

static void assert_stores(qc_type type, float value, int bits) {
    uint16_t stored[2];
    qc_store_float(stored, type, 0, value);
    qc_store_float(stored, type, 1, -value);
    assert_int_equal(stored[0], bits);
    assert_int_equal(stored[1], bits | 0x8000);
}

static void check_half_type(qc_type type, int mantissa_bits, int bias) {
    const int infinity = (2 * bias + 1) << mantissa_bits;
    for (int bits = 0; bits < infinity; bits++) {
        const double value = half_value(bits, mantissa_bits, bias);
        const float tie = (float)((value + half_value(bits + 1, mantissa_bits, bias)) / 2);
        assert_same_float(qc_load_float(&(uint16_t){(uint16_t)bits}, type, 0), (float)value);
        assert_stores(type, (float)value, bits);
        assert_stores(type, nextafterf(tie, 0), bits);
        assert_stores(type, tie, bits + bits % 2);
        assert_stores(type, nextafterf(tie, INFINITY), bits + 1);
    }
    assert_stores(type, INFINITY, infinity);
    const uint32_t nans[] = {0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF};
    for (size_t i = 0; i < 3; i++) {
        uint16_t stored;
        qc_store_float(&stored, type, 0, qc_bits_float(nans[i]));
        assert_same_float(qc_load_float(&stored, type, 0), NAN);
    }
}

static void rounds_to_every_half_float(void **state) {
    (void)state;
    check_half_type(QC_FP16, 10, 15);
    check_half_type(QC_BF16, 7, 127);
    assert_stores(QC_BF16, 0x1p-127f, 0x0040);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decodes_landmarks),           cmocka_unit_test(decodes_every_e8m0),
        cmocka_unit_test(encodes_to_the_nearest_code), cmocka_unit_test(narrow_ranges_are_narrow),
        cmocka_unit_test(every_row_is_whole),          cmocka_unit_test(rounds_to_every_half_float),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
