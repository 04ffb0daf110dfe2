/* How a variant inherits a kernel table, and which one stands for an instruction set. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compare.h"
#include "simd/variants.h"
#include "values.h"

qc_fill_fn QC_TEMPLATE_FILLS(partial); /* compiled with partial_variant.h */

/* The linker puts this in the place of the machine's row. */
unsigned skipped_features(void) __asm__("__wrap_qc_skipped_features");

unsigned skipped_features(void) {
    return QC_CPU_AVX512_VBMI | QC_CPU_NEON_BF16;
}

static void other_copy(void *out, const void *in, size_t bytes, unsigned hints) {
    (void)out, (void)in, (void)bytes, (void)hints;
}

static void fill_copy(qc_kernels *table) {
    table->copy = other_copy;
}

static void fill_no_cast(qc_kernels *table) {
    table->cast[QC_BF16] = NULL;
}

static int count_differences(const qc_kernels *a, const qc_kernels *b) {
    int count = a->copy != b->copy;
    for (int type = 0; type < QC_FLOAT_TYPES; type++) {
        count += a->cast[type] != b->cast[type];
        for (int encoding = 0; encoding < QC_ENCODING_COUNT; encoding++)
            count += (a->reduce[encoding][type] != b->reduce[encoding][type]) +
                     (a->quantize[encoding][type] != b->quantize[encoding][type]);
    }
    return count;
}

static void independent_features_add_up_in_one_family(void **state) {
    (void)state;
    enum { BASE = 1, FIRST = 2, SECOND = 4 };
    static const qc_variant variants[QC_MAX_VARIANTS] = {
        {"scalar", QC_ISA_SCALAR, 0, {qc_fill_scalar}},
        {"base", QC_ISA_NEON, BASE, {NULL}},
        {"first", QC_ISA_NEON, BASE | FIRST, {fill_copy}},
        {"second", QC_ISA_NEON, BASE | SECOND, {fill_no_cast}},
    };
    for (unsigned features = 0; features < 8; features++) {
        qc_tables tables;
        qc_make_tables(&tables, variants, features);
        const bool base = features & BASE;
        const bool first = base && features & FIRST, second = base && features & SECOND;
        const qc_kernels *best = tables.by_isa[QC_ISA_AUTO], *scalar = tables.by_isa[QC_ISA_SCALAR];
        assert_int_equal(tables.count, 1 + base + first + second);
        assert_string_equal(best->variant, variants[second ? 3 : base + first].name);
        assert_int_equal(best->isa, base ? QC_ISA_NEON : QC_ISA_SCALAR);
        assert_ptr_equal(tables.by_isa[QC_ISA_NEON], base ? best : NULL);
        assert_int_equal(best->copy == other_copy, first);
        assert_int_equal(count_differences(best, scalar), first + second);
        assert_int_equal(count_differences(scalar, qc_kernels_for(QC_ISA_SCALAR)), 0);
    }
}

static void the_template_overrides_only_what_is_asked(void **state) {
    (void)state;
    if (qc_library_tables()->count == 1) skip(); /* this CPU runs no vector code */
    static const qc_variant variants[QC_MAX_VARIANTS] = {
        {"scalar", QC_ISA_SCALAR, 0, {qc_fill_scalar}},
        {"partial", QC_ISA_AVX2, 0, {QC_TEMPLATE_FILLS(partial)}}};
    qc_tables tables;
    qc_make_tables(&tables, variants, 0);
    const qc_kernels *parent = &tables.by_variant[0], *partial = &tables.by_variant[1];
    assert_int_equal(count_differences(parent, partial), 1);
    assert_true(parent->reduce[QC_HIF8_PT][QC_BF16] != partial->reduce[QC_HIF8_PT][QC_BF16]);

    enum { ELEMENTS = 1000, GROUP = 32 };
    comparison self = {.kernels = partial, .seed = 1, .random = 1};
    uint8_t codes[ELEMENTS];
    float scales[ELEMENTS / GROUP + 1];
    fill_input(&self.random, codes, scales, QC_HIF8_PT, ELEMENTS, GROUP, ORDINARY);
    compare_reduce(&self, QC_HIF8_PT, QC_BF16, &(qc_source){codes, scales}, 1, ELEMENTS, GROUP);
}

static void dispatch_passes_over_the_variants_that_the_machine_skips(void **state) {
    (void)state;
    const qc_tables *tables = qc_library_tables();
    int used = 0;
    for (const qc_variant *v = qc_variants; v->name; v++)
        if (!(v->needs & (skipped_features() | ~qc_cpu_features())))
            assert_string_equal(tables->by_variant[used++].variant, v->name);
    assert_int_equal(tables->count, used);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(independent_features_add_up_in_one_family),
        cmocka_unit_test(the_template_overrides_only_what_is_asked),
        cmocka_unit_test(dispatch_passes_over_the_variants_that_the_machine_skips),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
