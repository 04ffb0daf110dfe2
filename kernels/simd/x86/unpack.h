/* vcvtph2ps needs no shuffle port if it reads memory. So 8-bit floats are first unpacked into L1 as
 * fp16, the even elements before the odd ones, and decode() reads that in place of the codes. */
#ifndef QC_SIMD_X86_UNPACK_H
#define QC_SIMD_X86_UNPACK_H

#include "simd/x86/bytes.h"

TEMPLATE bool is_unpacked(qc_type type) {
    return type == QC_E4M3 || type == QC_E5M2;
}

/* Given a watch, unpack() may get e4m3's NaNs wrong, and only shows it the codes. The NaNs are the
 * largest signed byte and the largest unsigned one. */
typedef struct code_watch {
    vsigned_bytes as_signed;
    vbytes as_unsigned;
} code_watch;

TEMPLATE void watch_codes(code_watch *watch, __m256i codes) {
    watch->as_signed = (vsigned_bytes)_mm256_max_epi8((__m256i)watch->as_signed, codes);
    watch->as_unsigned = (vbytes)_mm256_max_epu8((__m256i)watch->as_unsigned, codes);
}

TEMPLATE bool saw_nan(const code_watch *watch) {
    return _mm256_movemask_epi8(
        (__m256i)((watch->as_signed == 0x7F) | (watch->as_unsigned == 0xFF)));
}

#endif
