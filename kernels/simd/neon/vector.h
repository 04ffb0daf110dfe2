/* NEON as in Armv8.0: the primitives that C has no operator for. */
#ifndef QC_SIMD_NEON_VECTOR_H
#define QC_SIMD_NEON_VECTOR_H

#include <arm_neon.h>

#define VECTOR_BYTES 16
#define VECTOR_REGISTERS 32
#define STREAM_ALIGNMENT 1
#define LOOK_UP_SPARE_BIT 0
#include "simd/primitives.h"

TEMPLATE vfloat multiply_add(vfloat a, vfloat b, vfloat c) {
    return vfmaq_f32(c, a, b);
}

TEMPLATE vint min_int(vint a, vint b) {
    return vminq_s32(a, b);
}

TEMPLATE vint max_int(vint a, vint b) {
    return vmaxq_s32(a, b);
}

TEMPLATE vint max_halves(vint a, vint b) {
    return (vint)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
}

TEMPLATE vint min_halves(vint a, vint b) {
    return (vint)vminq_s16((int16x8_t)a, (int16x8_t)b);
}

TEMPLATE bool any_negative(vint a) {
    return vminvq_s32(a) < 0;
}

TEMPLATE vbytes look_up(const uint8_t table[16], vbytes index) {
    return vqtbl1q_u8(vld1q_u8(table), index);
}

TEMPLATE vbytes subtract_down_to_zero(vbytes a, uint8_t b) {
    return vqsubq_u8(a, vdupq_n_u8(b));
}

TEMPLATE vbytes four_with_sign_of(vbytes a) {
    const uint8x16_t sign = vcltzq_s8((int8x16_t)a) & 8;
    return vbslq_u8(vdupq_n_u8(4), vtstq_u8(a, a), sign);
}

TEMPLATE vint load_widened_bytes(const uint8_t *in) {
    uint32_t bytes;
    memcpy(&bytes, in, sizeof bytes);
    return (vint)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(bytes))));
}

TEMPLATE vfloat load_int8(const uint8_t *in) {
    uint32_t bytes;
    memcpy(&bytes, in, sizeof bytes);
    const vint to_top = (vint){0, 1, 2, 3} << 24 | 0x808080;
    return vcvtq_n_f32_s32((vint)vqtbl1q_u8((uint8x16_t)vdupq_n_u32(bytes), (uint8x16_t)to_top),
                           24);
}

TEMPLATE void deinterleave(vint *a, vint *b, int level) {
    (void)level;
    const vint even = vuzp1q_s32(*a, *b), odd = vuzp2q_s32(*a, *b);
    *a = even;
    *b = odd;
}

TEMPLATE void regroup(vfloat *a, vfloat *b, int step, bool back) {
    (void)step;
    const vfloat x = *a, y = *b;
    *a = back ? vzip1q_f32(x, y) : vuzp1q_f32(x, y);
    *b = back ? vzip2q_f32(x, y) : vuzp2q_f32(x, y);
}

TEMPLATE void put_in_pairs(vfloat *a, vfloat *b) {
    regroup(a, b, 0, false);
}

TEMPLATE void store_vectors(uint8_t *out, const vint *vectors, size_t count, store_mode mode) {
    unrolled_for (size_t i = 0; i < count; i += 2, out += 32) {
        if (mode == CACHED) {
            vst1q_u8(out, (uint8x16_t)vectors[i]);
            vst1q_u8(out + 16, (uint8x16_t)vectors[i + 1]);
        } else {
            __asm__("stnp %q1, %q2, %0"
                    : "=Q"(*(uint8_t(*)[32])out)
                    : "w"(vectors[i]), "w"(vectors[i + 1]));
        }
    }
}

TEMPLATE void store_codes(uint8_t *out, const vbytes codes[BYTE_VECTORS], store_mode mode) {
    store_vectors(out, (vint[]){(vint)codes[0], (vint)codes[1]}, 2, mode);
}

TEMPLATE void store_nibbles(uint8_t *out, const vbytes codes[BYTE_VECTORS], store_mode mode) {
    const uint8x16_t pairs =
        vsliq_n_u8(vuzp1q_u8(codes[0], codes[1]), vuzp2q_u8(codes[0], codes[1]), 4);
    if (mode == CACHED) {
        vst1q_u8(out, pairs);
    } else {
        __asm__("stnp %d1, %d2, %0"
                : "=Q"(*(uint8_t(*)[16])out)
                : "w"(vget_low_u8(pairs)), "w"(vget_high_u8(pairs)));
    }
}

#endif
