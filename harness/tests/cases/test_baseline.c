#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cases/baselines/baseline.h"
#include "format/codec.h"
#include "platform/random.h"

enum { MOST = 2500, INPUTS = 5, ROUNDS = 12, UNWRITTEN = 0xA5 };

static float data[INPUTS][MOST], scales[INPUTS][MOST], want[MOST + 64], got[MOST + 64];
static uint64_t seed = 1;

static void fill_bytes(void *start, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)start)[i] = (uint8_t)qc_random_next(&seed);
}

static void assert_same_floats(qc_type type, size_t elements) {
    for (size_t i = 0; i < elements; i++) {
        const float a = qc_load_float(want, type, i), b = qc_load_float(got, type, i);
        if (!__builtin_isnan(a) || !__builtin_isnan(b))
            assert_int_equal(qc_float_bits(a), qc_float_bits(b));
    }
}

typedef struct trial {
    qc_isa isa;
    qc_encoding encoding;
    qc_type type;
    size_t elements;
    uint32_t group;
    qc_source inputs[INPUTS];
    int count;
} trial;

static void for_each_trial(qc_encoding first, void (*check)(const trial *)) {
    trial t = {0};
    for (int i = 0; i < INPUTS; i++)
        t.inputs[i] = (qc_source){data[i], scales[i]};
    for (t.isa = QC_ISA_SCALAR; qc_isa_names[t.isa]; t.isa++) {
        if (!qc_kernels_for(t.isa)) continue;
        fill_bytes(data, sizeof data);
        fill_bytes(scales, sizeof scales);
        for (t.encoding = first; t.encoding < QC_ENCODING_COUNT; t.encoding++)
            for (int round = 0; round < ROUNDS; round++) {
                t.type = (qc_type)(QC_FP32 + round % 3);
                if (qc_reduction_fault(QC_REDUCE_SUM, t.encoding, t.type)) continue;
                t.elements = qc_random_below(&seed, MOST);
                t.group = QC_MIN_GROUP << qc_random_below(&seed, 6);
                t.count = 1 + (int)qc_random_below(&seed, INPUTS);
                check(&t);
            }
    }
}

static void check_plain_sum(const trial *t) {
    const qc_kernels *scalar = qc_kernels_for(QC_ISA_SCALAR), *plain = plain_kernels(t->isa);
    scalar->reduce[t->encoding][t->type](want, t->inputs, t->count, t->elements, t->group, 0);
    plain->reduce[t->encoding][t->type](got, t->inputs, t->count, t->elements, t->group, 0);
    assert_same_floats(t->type, t->elements);
    scalar->cast[t->type](want, data[0], t->elements, 0);
    plain->cast[t->type](got, data[0], t->elements, 0);
    assert_same_floats(t->type, t->elements);
}

static void plain_sums_and_casts_give_the_oracles_bits(void **state) {
    (void)state;
    for_each_trial(QC_PLAIN_FP32, check_plain_sum);
}

static void check_plain_codes(const trial *t) {
    const float magnitude = qc_e8m0_value((uint8_t)qc_random_below(&seed, 255));
    for (size_t i = 0; i < t->elements; i++)
        qc_store_float(data[0], t->type, i,
                       (float)(qc_random_unit(&seed) - 0.5) * (t->type == QC_FP16 ? 9 : magnitude));
    qc_store_float(data[0], t->type, t->elements / 2, __builtin_inff());

    const qc_mx_rule rule = (qc_mx_rule)(t->count % 2);
    qc_kernels_for(QC_ISA_SCALAR)
        ->quantize[t->encoding][t->type](want, scales[0], data[0], t->elements, t->group, rule, 0);
    plain_kernels(t->isa)->quantize[t->encoding][t->type](got, scales[1], data[0], t->elements,
                                                          t->group, rule, 0);
    assert_memory_equal(want, got, qc_data_bytes(t->encoding, t->elements));
    assert_memory_equal(scales[0], scales[1], qc_scale_bytes(t->encoding, t->group, t->elements));
}

static void plain_quantizers_give_the_oracles_codes(void **state) {
    (void)state;
    for_each_trial(QC_FIRST_QUANTIZED, check_plain_codes);
}

static void check_roofline_stores(const trial *t) {
    uint8_t *const all = (uint8_t *)got;
    const size_t first = qc_random_below(&seed, 64), bytes = t->elements * qc_float_bytes(t->type);
    memset(data, 0, sizeof data);
    memset(got, UNWRITTEN, sizeof got);
    roofline_kernels(t->isa)->reduce[t->encoding][t->type](all + first, t->inputs, t->count,
                                                           t->elements, t->group, t->count % 4);
    qc_stream_fence();
    for (size_t i = 0; i < sizeof got; i++)
        assert_int_equal(all[i], i >= first && i < first + bytes ? 0 : UNWRITTEN);
}

static void the_roofline_stores_every_output_byte_and_no_other(void **state) {
    (void)state;
    for_each_trial(QC_PLAIN_FP32, check_roofline_stores);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_sums_and_casts_give_the_oracles_bits),
        cmocka_unit_test(plain_quantizers_give_the_oracles_codes),
        cmocka_unit_test(the_roofline_stores_every_output_byte_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
