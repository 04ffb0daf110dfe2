/* NEON: decodes a block (32 elements) of any type to fp32. Neoverse cores can shuffle on every
 * vector pipe but shift on only half of them, so widening uses the shuffles ZIP and TBL. */
#ifndef QC_SIMD_NEON_DECODE_H
#define QC_SIMD_NEON_DECODE_H

#include "simd/neon/common.h"

#include "simd/template/byte_tables.h"

TEMPLATE lane_order decoded_order(qc_type type, qc_type out_type) {
    (void)type, (void)out_type;
    return IN_ORDER;
}

TEMPLATE int decoded_exponent(qc_type type) {
    if (type == QC_INT8) return -24;
    if (type == QC_HIF8) return HIF8_SPLIT_EXPONENT;
    return type == QC_E4M3 ? 8 : 0;
}

TEMPLATE void widen(vfloat *values, uint8x16_t words, qc_type type) {
    if (type == QC_FP16) {
        values[0] = vcvt_f32_f16(vget_low_f16((float16x8_t)words));
        values[1] = vcvt_high_f32_f16((float16x8_t)words);
    } else {
        values[0] = (vfloat)vzip1q_u16(vdupq_n_u16(0), (uint16x8_t)words);
        values[1] = (vfloat)vzip2q_u16(vdupq_n_u16(0), (uint16x8_t)words);
    }
}

TEMPLATE void widen_bytes(vfloat *values, uint8x16_t low, uint8x16_t high, qc_type type) {
    widen(values, vzip1q_u8(low, high), type);
    widen(values + 2, vzip2q_u8(low, high), type);
}

/* Each code is moved to the top byte of its lane, which avoids a sign extension. The result is 2^24
 * times too large, as decoded_exponent() reports. */
TEMPLATE void decode_int8(vfloat *values, uint8x16_t codes) {
    unrolled_for (int i = 0; i < 4; i++) {
        const vint to_top = ((vint){0, 1, 2, 3} + 4 * i) << 24 | 0x808080;
        values[i] = vcvtq_f32_s32((vint)vqtbl1q_u8(codes, (uint8x16_t)to_top));
    }
}

TEMPLATE void decode_hif8(vfloat *values, uint8x16_t codes) {
    vbytes low, high;
    split_hif8(codes, &low, &high);
    widen_bytes(values, low << 4, vsriq_n_u8(high << 4, low, 4), QC_BF16);
}

TEMPLATE void decode_e2m1(vfloat *values, uint8x16_t pairs, int half) {
    const uint8x16_t even = pairs & 15, odd = pairs >> 4;
    const uint8x16_t codes = half ? vzip2q_u8(even, odd) : vzip1q_u8(even, odd);
    widen_bytes(values, look_up(e2m1_low_bytes, codes), look_up(e2m1_high_bytes, codes), QC_BF16);
}

TEMPLATE void decode(vfloat values[BLOCK_VECTORS], const uint8_t *in, qc_type type,
                     lane_order order) {
    (void)order;
    const size_t loads = block_bytes(type) / VECTOR_BYTES;
    unrolled_for (size_t i = 0; i < loads; i++, values += BLOCK_VECTORS / loads) {
        const uint8x16_t bytes = vld1q_u8(in + i * VECTOR_BYTES);
        switch (type) {
        case QC_FP32: *values = (vfloat)bytes; break;
        case QC_FP16:
        case QC_BF16: widen(values, bytes, type); break;
        case QC_INT8: decode_int8(values, bytes); break;
        case QC_E4M3: widen_bytes(values, bytes << 7, e4m3_high_bytes(bytes), QC_FP16); break;
        case QC_E5M2: widen_bytes(values, vdupq_n_u8(0), bytes, QC_FP16); break;
        case QC_HIF8: decode_hif8(values, bytes); break;
        case QC_E2M1:
            decode_e2m1(values, bytes, 0);
            decode_e2m1(values + 4, bytes, 1);
            break;
        case QC_INT8R: /* int8r is read with load_int8() instead */
        default: __builtin_unreachable();
        }
    }
}

#endif
