/* On x86, e4m3 and e5m2 are decoded in two steps. unpack() writes them to a small buffer as fp16,
 * even elements before odd ones, and decode() converts that buffer to fp32. Going through memory is
 * faster, because vcvtph2ps with a memory operand does not use the shuffle port. */
#ifndef QC_SIMD_X86_UNPACK_H
#define QC_SIMD_X86_UNPACK_H

#include "simd/x86/bytes.h"

TEMPLATE bool is_unpacked(qc_type type) {
    return type == QC_E4M3 || type == QC_E5M2;
}

TEMPLATE void note_codes(code_maxima *seen, __m256i codes) {
    seen->as_signed = (vsigned_bytes)_mm256_max_epi8((__m256i)seen->as_signed, codes);
    seen->as_unsigned = (vbytes)_mm256_max_epu8((__m256i)seen->as_unsigned, codes);
}

/* e4m3's NaNs are 0x7F and 0xFF, the largest signed and unsigned bytes. So the two running maxima
 * show whether either NaN occurred. */
TEMPLATE bool saw_nan(const code_maxima *seen) {
    return _mm256_movemask_epi8((__m256i)((seen->as_signed == 0x7F) | (seen->as_unsigned == 0xFF)));
}

#endif
