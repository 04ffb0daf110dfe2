/* vcvtph2ps needs no shuffle port if it reads memory. So 8-bit floats are first unpacked into L1 as
 * fp16, the even elements before the odd ones, and decode() reads that in place of the codes. */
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

/* e4m3's NaNs are the largest signed byte and the largest unsigned one. */
TEMPLATE bool saw_nan(const code_maxima *seen) {
    return _mm256_movemask_epi8((__m256i)((seen->as_signed == 0x7F) | (seen->as_unsigned == 0xFF)));
}

#endif
