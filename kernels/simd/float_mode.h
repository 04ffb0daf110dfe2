/* The floating-point mode that the kernels need: ties to even, subnormals kept, no traps. */
#ifndef QC_SIMD_FLOAT_MODE_H
#define QC_SIMD_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

/* The memory clobbers keep a kernel's loads and stores, and so its arithmetic, between the setting
 * of the mode and its restoring. */
#if defined(__x86_64__)
typedef uint32_t qc_float_mode;
enum { QC_DEFAULT_MODE = 0x1F80, QC_MODE_BITS = 0xFFC0 };

/* Intel cores multiply subnormals in microcode, unless these bits make zeros of them. */
enum { QC_FLUSH_BITS = 0x8040 };

static inline qc_float_mode qc_get_float_mode(void) {
    qc_float_mode mode;
#ifdef __AVX__
    __asm__ volatile("vstmxcsr %0" : "=m"(mode));
#else
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
#endif
    return mode;
}

static inline void qc_set_float_mode(qc_float_mode mode) {
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}
#elif defined(__aarch64__)
typedef uint64_t qc_float_mode;
enum { QC_DEFAULT_MODE = 0, QC_MODE_BITS = 0x7FFFFFFF };
enum { QC_FLUSH_BITS = 0 }; /* subnormals cost nothing */

static inline qc_float_mode qc_get_float_mode(void) {
    qc_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void qc_set_float_mode(qc_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#error "qcoll runs on x86-64 and aarch64"
#endif

/* Writing the mode stalls the pipeline, so callers in the default mode are spared both writes. */
static inline qc_float_mode qc_enter_float_mode(void) {
    const qc_float_mode caller = qc_get_float_mode();
    if ((caller & QC_MODE_BITS) != QC_DEFAULT_MODE) qc_set_float_mode(QC_DEFAULT_MODE);
    return caller;
}

static inline void qc_leave_float_mode(qc_float_mode caller) {
    if ((caller & QC_MODE_BITS) != QC_DEFAULT_MODE) qc_set_float_mode(caller);
}

/* Enters the default floating-point mode, but with subnormals read as zero if `flushes`. The
 * caller's exception flags are kept, since raising one anew is slow on some cores. */
static inline qc_float_mode qc_enter_flushing_mode(bool flushes) {
    if (QC_FLUSH_BITS == 0 || !flushes) return qc_enter_float_mode();
    const qc_float_mode caller = qc_get_float_mode();
    qc_set_float_mode((caller & ~(qc_float_mode)QC_MODE_BITS) | QC_DEFAULT_MODE | QC_FLUSH_BITS);
    return caller;
}

static inline void qc_leave_flushing_mode(qc_float_mode caller, bool flushes) {
    if (QC_FLUSH_BITS != 0 && flushes)
        qc_set_float_mode(caller);
    else
        qc_leave_float_mode(caller);
}

#endif
