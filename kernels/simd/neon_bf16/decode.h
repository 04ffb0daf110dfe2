/* NEON with bf16: decodes a block (32 elements) of any type to fp32. On Neoverse cores a conversion
 * costs twice as much as an FMA. So codes are turned into 16-bit floats, and a widening FMA
 * converts those to fp32. */
#ifndef QC_SIMD_NEON_BF16_DECODE_H
#define QC_SIMD_NEON_BF16_DECODE_H

#include "simd/neon/common.h"

#include "simd/template/byte_tables.h"

enum { FP16_ONE = 0x3C00, FP16_1024 = 0x6400 };

/* BFMLAL puts even and odd elements in separate vectors, which is the PAIRED order. bf16 and e2m1
 * are decoded with BFMLAL. 8-bit codes can be decoded in either order. */
TEMPLATE lane_order decoded_order(qc_type type, qc_type out_type) {
    return (type == QC_BF16 || type == QC_E2M1) && qc_is_float(out_type) ? PAIRED : IN_ORDER;
}

TEMPLATE int decoded_exponent(qc_type type) {
    return type == QC_E4M3 ? 8 : 0;
}

/* Fills `values` with copies of `pair`, for widening FMAs to add to. An FMA overwrites its addend,
 * so each needs a fresh copy. Loading the copies uses the idle load pipes, whereas a register move
 * would take a vector pipe. The dummy operand in[i] keeps compilers from merging the loads. */
TEMPLATE void load_addends(vfloat values[BLOCK_VECTORS], const vfloat pair[2], const uint8_t *in) {
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i += 2)
        __asm__("ldp %q0, %q1, %2"
                : "=w"(values[i]), "=w"(values[i + 1])
                : "Q"(*(const vfloat(*)[2])pair), "m"(in[i]));
}

#define ADDENDS(x)                                                                                 \
    {                                                                                              \
        {x, x, x, x}, {                                                                            \
            x, x, x, x                                                                             \
        }                                                                                          \
    }

/* Sets the sums to zero by loading zeros from memory, which keeps the vector pipes free. For fp32
 * input the load pipes are already busy, so the registers are cleared directly. */
TEMPLATE void clear_sums(vfloat sums[BLOCK_VECTORS], const uint8_t *in, qc_type type) {
    static const vfloat zeros[2] = ADDENDS(0);
    unrolled_for (int i = 0; i < BLOCK_VECTORS; i++)
        sums[i] = splat(0);
    if (type != QC_FP32) load_addends(sums, zeros, in);
}

/* Adds the products of eight pairs of fp16 to two vectors. */
TEMPLATE void add_fp16_products(vfloat *sums, uint16x8_t a, uint16x8_t b) {
    sums[0] = vfmlalq_low_f16(sums[0], (float16x8_t)a, (float16x8_t)b);
    sums[1] = vfmlalq_high_f16(sums[1], (float16x8_t)a, (float16x8_t)b);
}

/* Adds eight bf16 times a scale to two vectors. The scale must be exact as a bf16, because only its
 * upper 16 bits are read. The function uses assembly because, with the intrinsics, GCC 12 may put
 * the scale in a register that these instructions cannot encode. */
TEMPLATE void add_bf16_products(vfloat *sums, uint16x8_t words, float scale) {
#ifdef __clang__ /* Clang's constraint "x" takes only a whole vector */
    const vfloat held = splat(scale);
#else
    const float held = scale;
#endif
    __asm__("bfmlalb %0.4s, %1.8h, %2.h[1]" : "+w"(sums[0]) : "w"(words), "x"(held));
    __asm__("bfmlalt %0.4s, %1.8h, %2.h[1]" : "+w"(sums[1]) : "w"(words), "x"(held));
}

TEMPLATE uint16x8_t zip_bytes(uint8x16_t low, uint8x16_t high, size_t half) {
    return (uint16x8_t)(half ? vzip2q_u8(low, high) : vzip1q_u8(low, high));
}

/* HiFloat8's codes form rows of 8. A code's value is the product of two fp16s: a signed power of
 * two for its row, and an entry of the row's pattern. The constants below say where each of the six
 * patterns starts in hif8_patterns. Each row has a key byte, and code ^ key is the index of the
 * code's entry in hif8_patterns. The XOR also reorders the entries for rows whose exponents fall as
 * the code rises. */
enum { EIGHTHS = 0, QUARTERS = 8, HALVES = 16, TO_INFINITY = 24, FROM_ZERO = 32, FROM_NAN = 40 };

/* Calls X(first code, pattern, bits of the index to flip, exponent of the row's power of two) for
 * each row of one sign. */
/* clang-format off */
#define SIGNED_ROWS(X, sign, first_pattern) { \
    X((sign) | 0x00, first_pattern, 0, -14), X((sign) | 0x08, EIGHTHS, 0, 1), \
    X((sign) | 0x10, EIGHTHS, 0, 2),         X((sign) | 0x18, EIGHTHS, 0, 0), \
    X((sign) | 0x20, EIGHTHS, 0, 3),         X((sign) | 0x28, EIGHTHS, 0, 4), \
    X((sign) | 0x30, EIGHTHS, 0, -1),        X((sign) | 0x38, EIGHTHS, 0, -2), \
    X((sign) | 0x40, QUARTERS, 0, 5),        X((sign) | 0x48, QUARTERS, 0, 7), \
    X((sign) | 0x50, QUARTERS, 4, -4),       X((sign) | 0x58, QUARTERS, 4, -6), \
    X((sign) | 0x60, HALVES, 0, 9),          X((sign) | 0x68, TO_INFINITY, 0, 13), \
    X((sign) | 0x70, HALVES, 6, -10),        X((sign) | 0x78, HALVES, 6, -14)}
#define BOTH_SIGNS(X) {{SIGNED_ROWS(X, 0, FROM_ZERO), SIGNED_ROWS(X, 0x80, FROM_NAN)}}
#define ROW_KEY(code, pattern, flip, exponent) ((code) ^ (pattern) ^ (flip))
#define ROW_POWER(code, pattern, flip, exponent) (((code) & 0x80) | ((exponent) + 15) << 2)

/* Each entry is bits 7 to 14 of an fp16: 112 is one half, and 120 is one. */
static const uint8x16x3_t hif8_patterns = {{
    {112, 113, 114, 115, 116, 117, 118, 119,    112, 114, 116, 118, 120, 122, 124, 126},
    {112, 116, 120, 124, 128, 132, 136, 140,    112, 116, 120, 124, 128, 132, 136, 248},
    {  0,  56,  64,  72,  80,  88,  96, 104,    255,  56,  64,  72,  80,  88,  96, 104}}};
/* clang-format on */

TEMPLATE void add_hif8(vfloat *sums, uint8x16_t codes) {
    static const uint8x16x2_t keys = BOTH_SIGNS(ROW_KEY), row_powers = BOTH_SIGNS(ROW_POWER);
    const uint8x16_t rows = codes >> 3, powers = vqtbl2q_u8(row_powers, rows);
    const uint8x16_t entries = vqtbl3q_u8(hif8_patterns, codes ^ vqtbl2q_u8(keys, rows));
    add_fp16_products(sums, vshll_n_u8(vget_low_u8(entries), 7),
                      zip_bytes((uint8x16_t){0}, powers, 0));
    add_fp16_products(sums + 2, vshll_high_n_u8(entries, 7), zip_bytes((uint8x16_t){0}, powers, 1));
}

TEMPLATE void add_e2m1(vfloat sums[BLOCK_VECTORS], const uint8_t *in, float scale) {
    const uint8x16_t pairs = vld1q_u8(in);
    unrolled_for (size_t i = 0; i < 2; i++) {
        const uint8x16_t codes = (uint8x16_t)zip_bytes(pairs & 15, pairs >> 4, i);
        const uint8x16_t low = look_up(e2m1_low_bytes, codes),
                         high = look_up(e2m1_high_bytes, codes);
        unrolled_for (size_t half = 0; half < 2; half++)
            add_bf16_products(sums + 4 * i + 2 * half, zip_bytes(low, high, half), scale);
    }
}

TEMPLATE void add_bytes(vfloat *sums, uint8x16_t low, uint8x16_t high) {
    unrolled_for (size_t half = 0; half < 2; half++)
        add_fp16_products(sums + 2 * half, zip_bytes(low, high, half), vdupq_n_u16(FP16_ONE));
}

/* Adds a block's values to the sums. Two types are special. An int8 code adds an extra 1024 + 128,
 * which decode() cancels. An fp32 value overwrites its sum. */
TEMPLATE void add_decoded(vfloat sums[BLOCK_VECTORS], const uint8_t *in, qc_type type,
                          lane_order order) {
    const uint8x16_t evens_first = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
    const size_t loads = block_bytes(type) / VECTOR_BYTES;
    unrolled_for (size_t i = 0; i < loads; i++, sums += BLOCK_VECTORS / loads) {
        uint8x16_t bytes = vld1q_u8(in + i * VECTOR_BYTES);
        if (order == PAIRED && qc_types[type].bits == 8) bytes = vqtbl1q_u8(bytes, evens_first);
        switch (type) {
        case QC_FP32: *sums = (vfloat)bytes; break;
        case QC_FP16: add_fp16_products(sums, (uint16x8_t)bytes, vdupq_n_u16(FP16_ONE)); break;
        case QC_BF16:
            if (order == PAIRED) {
                add_bf16_products(sums, (uint16x8_t)bytes, 1);
            } else {
                sums[0] += (vfloat)vzip1q_u16(vdupq_n_u16(0), (uint16x8_t)bytes);
                sums[1] += (vfloat)vzip2q_u16(vdupq_n_u16(0), (uint16x8_t)bytes);
            }
            break;
        case QC_INT8: add_bytes(sums, bytes ^ 0x80, vdupq_n_u8(FP16_1024 >> 8)); break;
        case QC_E4M3: add_bytes(sums, bytes << 7, e4m3_high_bytes(bytes)); break;
        case QC_E5M2: add_bytes(sums, vdupq_n_u8(0), bytes); break;
        case QC_HIF8: add_hif8(sums, bytes); break;
        case QC_E2M1: add_e2m1(sums, in, 1); break;
        case QC_INT8R: /* int8r is read with load_int8() instead */
        default: __builtin_unreachable();
        }
    }
}

/* Adds a block to the sums with widening FMAs. Returns false, and adds nothing, unless `type` is
 * fp16, bf16 or e2m1. Only e2m1 is multiplied by `scale`. It qualifies because its codes are cheap
 * to turn into bf16, and its scales are powers of two. */
TEMPLATE bool add_widened(vfloat sums[BLOCK_VECTORS], const uint8_t *in, float scale, qc_type type,
                          lane_order order) {
    if (type == QC_E2M1) add_e2m1(sums, in, scale);
    if (type == QC_FP16 || type == QC_BF16) add_decoded(sums, in, type, order);
    return type == QC_E2M1 || type == QC_FP16 || type == QC_BF16;
}

/* Decodes a block by adding it to -0, which changes no value, not even the sign of a zero. */
TEMPLATE void decode(vfloat values[BLOCK_VECTORS], const uint8_t *in, qc_type type,
                     lane_order order) {
    static const vfloat zeros[2] = ADDENDS(-0.0f), int8_offsets[2] = ADDENDS(-(1024 + 128));
    if (type != QC_FP32) load_addends(values, type == QC_INT8 ? int8_offsets : zeros, in);
    add_decoded(values, in, type, order);
}

#endif
