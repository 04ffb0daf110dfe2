#include <pthread.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "simd/float_mode.h"
#include "simd/tables.h"

const char *const qc_isa_names[] = {"auto", "scalar", "avx2", "avx512", "neon", NULL};

static qc_kernels tables[QC_ISA_NEON + 1];
static const qc_kernels *available[QC_ISA_NEON + 1];

/* Call from the slowest instruction set to the fastest. */
static qc_kernels *add_table(qc_isa isa) {
    tables[isa].isa = isa;
    available[isa] = available[QC_ISA_AUTO] = &tables[isa];
    return &tables[isa];
}

#ifdef __x86_64__
static bool has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* The CPU must have the instructions, and the operating system must save their registers. */
static void add_vector_tables(void) {
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xE6 };
    unsigned basic = 0, extended = 0, saved, unused;
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
    if (!has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));

    if (!has_all(extended, bit_AVX2 | bit_BMI2) || !has_all(saved, SAVES_YMM)) return;
    qc_fill_avx2(add_table(QC_ISA_AVX2));

    const unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
    if (!has_all(extended, avx512) || !has_all(saved, SAVES_ZMM)) return;
    qc_fill_avx512(add_table(QC_ISA_AVX512));
}
#else
static void add_vector_tables(void) {
    qc_fill_neon(add_table(QC_ISA_NEON));
}
#endif

static void fill_tables(void) {
    const qc_float_mode caller = qc_enter_float_mode();
    qc_fill_scalar(add_table(QC_ISA_SCALAR));
    add_vector_tables();
    qc_leave_float_mode(caller);
}

const qc_kernels *qc_kernels_for(qc_isa isa) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    return (unsigned)isa <= QC_ISA_NEON ? available[isa] : NULL;
}
