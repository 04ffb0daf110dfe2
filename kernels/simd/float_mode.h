/* The floating-point mode that the kernels need: ties to even, subnormals kept, no traps. */
#ifndef QC_SIMD_FLOAT_MODE_H
#define QC_SIMD_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

/* The asm that sets the mode has a "memory" clobber. The compiler therefore cannot move a kernel's
 * loads and stores, or the arithmetic between them, outside the span in which the mode is set. */
#if defined(__x86_64__)
typedef uint32_t qc_float_mode;
enum { QC_DEFAULT_MODE = 0x1F80, QC_MODE_BITS = 0xFFC0 };

/* MXCSR's flush-to-zero and denormals-are-zero bits. Without them, Intel cores multiply subnormals
 * slowly, in microcode. */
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
enum { QC_FLUSH_BITS = 0 }; /* Arm handles subnormals at full speed, so none are flushed */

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

/* Sets the default mode, and returns the caller's. Writing the mode stalls the pipeline, so a
 * caller that is already in the default mode gets no write, here or in qc_leave_float_mode(). */
static inline qc_float_mode qc_enter_float_mode(void) {
    const qc_float_mode caller = qc_get_float_mode();
    if ((caller & QC_MODE_BITS) != QC_DEFAULT_MODE) qc_set_float_mode(QC_DEFAULT_MODE);
    return caller;
}

static inline void qc_leave_float_mode(qc_float_mode caller) {
    if ((caller & QC_MODE_BITS) != QC_DEFAULT_MODE) qc_set_float_mode(caller);
}

/* Enters the default floating-point mode, but with subnormals read as zero if `flushes`. The
 * caller's exception flags stay set, because on some cores it is slow to raise a flag that is
 * clear. */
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
