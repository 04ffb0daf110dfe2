#include <pthread.h>

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

#include "simd/float_mode.h"
#include "simd/variants.h"

const char *const qc_isa_names[QC_ISA_COUNT + 1] = {"auto", "scalar", "avx2", "avx512", "neon"};

const qc_variant qc_variants[QC_MAX_VARIANTS] = {
    {"scalar", QC_ISA_SCALAR, 0, {qc_fill_scalar}},
#ifdef __x86_64__
    {"avx2", QC_ISA_AVX2, QC_CPU_AVX2, {QC_TEMPLATE_FILLS(avx2)}},
    {"avx512", QC_ISA_AVX512, QC_CPU_AVX512, {QC_TEMPLATE_FILLS(avx512)}},
    {"avx512_vbmi", QC_ISA_AVX512, QC_CPU_AVX512_VBMI, {QC_TEMPLATE_FILLS(avx512_vbmi)}},
    {"avx512_bf16", QC_ISA_AVX512, QC_CPU_AVX512_BF16, {QC_TEMPLATE_FILLS(avx512_bf16)}},
    {"avx512_dot", QC_ISA_AVX512, QC_CPU_AVX512_DOT, {QC_TEMPLATE_FILLS(avx512_dot)}},
#else
    {"neon", QC_ISA_NEON, 0, {QC_TEMPLATE_FILLS(neon)}},
#endif
#ifdef QC_HAS_NEON_BF16
    {"neon_bf16", QC_ISA_NEON, QC_CPU_NEON_BF16, {QC_TEMPLATE_FILLS(neon_bf16)}},
#endif
};

static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* A feature is reported only if the CPU has its instructions and the operating system saves its
 * registers. */
unsigned qc_cpu_features(void) {
    unsigned features = 0;
#ifdef __x86_64__
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    unsigned basic = 0, extended = 0, more = 0, later = 0, saved, unused;
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    __get_cpuid_count(7, 0, &unused, &extended, &more, &unused);
    if (!has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return features;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));

    if (!has_all(extended, bit_AVX2 | bit_BMI2) || !has_all(saved, SAVES_YMM)) return features;
    features |= QC_CPU_AVX2;

    const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
    if (!has_all(extended, avx512) || !has_all(saved, SAVES_ZMM)) return features;
    features |= QC_CPU_AVX512;
    if (more & bit_AVX512VBMI) features |= QC_CPU_AVX512_VBMI;
    __get_cpuid_count(7, 1, &later, &unused, &unused, &unused);
    if (later & bit_AVX512BF16) features |= QC_CPU_AVX512_BF16;
    if (has_all(features, QC_CPU_AVX512_VBMI | QC_CPU_AVX512_BF16)) features |= QC_CPU_AVX512_DOT;
#else
    enum { HAS_FHM = 1 << 23, HAS_BF16 = 1 << 14 }; /* older headers lack Linux's names for these */
    if (getauxval(AT_HWCAP) & HAS_FHM && getauxval(AT_HWCAP2) & HAS_BF16)
        features |= QC_CPU_NEON_BF16;
#endif
    return features;
}

void qc_make_tables(qc_tables *tables, const qc_variant variants[QC_MAX_VARIANTS],
                    unsigned features) {
    /* Switch to the default floating-point mode, because the functions that fill the tables call
     * qc_encode() and qc_decode(), which need that mode. */
    const qc_float_mode caller = qc_enter_float_mode();
    *tables = (qc_tables){0};
    for (const qc_variant *v = variants; v < variants + QC_MAX_VARIANTS && v->name; v++) {
        if (!has_all(features, v->needs)) continue;
        qc_kernels *table = &tables->by_variant[tables->count++];
        if (table > tables->by_variant) *table = table[-1];
        table->isa = v->isa;
        table->variant = v->name;
        for (int i = 0; i < QC_MAX_FILLS && v->fills[i]; i++)
            v->fills[i](table);
        tables->by_isa[v->isa] = tables->by_isa[QC_ISA_AUTO] = table;
    }
    qc_leave_float_mode(caller);
}

static qc_tables library_tables;

static void make_library_tables(void) {
    qc_make_tables(&library_tables, qc_variants, qc_cpu_features() & ~qc_skipped_features());
}

const qc_tables *qc_library_tables(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_library_tables);
    return &library_tables;
}

const qc_kernels *qc_kernels_for(qc_isa isa) {
    return (unsigned)isa < QC_ISA_COUNT ? qc_library_tables()->by_isa[isa] : NULL;
}
