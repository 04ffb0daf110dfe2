/* The vector types and helpers shared by the generic kernels in this folder and by each instruction
 * set's primitives. */
#ifndef QC_SIMD_TEMPLATE_BLOCK_H
#define QC_SIMD_TEMPLATE_BLOCK_H

#include "format/codec.h"
#include "platform/cpu.h"
#include "platform/sizes.h"
#include "simd/tables.h"

/* Marks an inlined function of the vector kernels. UBSan is turned off, because its checks on every
 * lane of every inlined copy take minutes to compile. ASan stays on. */
#define TEMPLATE ALWAYS_INLINE __attribute__((no_sanitize("undefined")))

/* Stops the compiler from holding an object in registers between its store and its loads. */
#define keep_in_memory(object) __asm__("" : "+m"(object))

#define unrolled_for _Pragma("GCC unroll 16") for

/* Kernels work on blocks of 32 elements. A block is as long as the smallest group, so all its
 * elements share one scale. */
enum {
    BLOCK = QC_MIN_GROUP,
    LANES = VECTOR_BYTES / 4,
    BLOCK_VECTORS = BLOCK / LANES,
    BYTE_LANES = VECTOR_BYTES < BLOCK ? VECTOR_BYTES : BLOCK,
    BYTE_VECTORS = BLOCK / BYTE_LANES,
    WORD_VECTORS = BLOCK_VECTORS / 2,
    /* How many blocks are packed from 16-bit lanes into bytes at once. A 64-byte vector needs two
     * blocks to fill it. */
    NARROWED_BLOCKS = VECTOR_BYTES > BLOCK ? VECTOR_BYTES / BLOCK : 1,
};

typedef float vfloat __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vint __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vbits __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t vwords __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t voctets __attribute__((vector_size(VECTOR_BYTES)));
/* vbytes and vsigned_bytes hold at most one block's 32 codes, so they may be shorter than
 * VECTOR_BYTES. */
typedef uint8_t vbytes __attribute__((vector_size(BYTE_LANES)));
typedef int8_t vsigned_bytes __attribute__((vector_size(BYTE_LANES)));

/* Says which lanes hold which elements of a block. An element-wise sum works in any order, so each
 * decoder picks the order that is cheapest for it. Before they are stored, the elements are put
 * back in index order (0, 1, 2, ...). */
typedef enum lane_order {
    IN_ORDER,
    PAIRED, /* of two vectors, the first has the even elements and the second the odd ones */
} lane_order;

typedef enum store_mode {
    CACHED,
    STREAMED,        /* bypasses the cache; the address must be aligned to a vector */
    STREAMED_NARROW, /* as STREAMED, for an address aligned only to STREAM_ALIGNMENT bytes */
} store_mode;

/* What the caller guarantees about floats that are to be rounded to bf16. A stronger guarantee
 * allows cheaper rounding. In every case, NaNs must be quiet. */
typedef enum float_range {
    ANY_FLOAT,
    SHORT_NAN,    /* the low 16 bits of any NaN are zero */
    NO_SUBNORMAL, /* as SHORT_NAN, and no float is subnormal */
    MODERATE,     /* as NO_SUBNORMAL, and every magnitude is below 2^111 or is NaN */
} float_range;

enum { MAGNITUDE_BITS = INT32_MAX, EXPONENT_BITS = 0x7F800000 };

TEMPLATE size_t block_bytes(qc_type type) {
    if (qc_is_float(type)) return BLOCK * qc_float_bytes(type);
    return qc_is_nibble(type) ? BLOCK / 2 : BLOCK;
}

/* Returns the smallest positive value that a code of `type` can represent. */
TEMPLATE float least_code_value(qc_type type) {
    if (!qc_is_minifloat(type)) return type == QC_HIF8 ? 0x1p-22f : 1;
    return qc_power_of_two(qc_types[type].least_exponent - qc_types[type].mantissa_bits);
}

TEMPLATE vfloat splat(float value) {
    return value - (vfloat){0};
}

TEMPLATE vint splat_int(int32_t value) {
    return value + (vint){0};
}

TEMPLATE vint select_lanes(vint mask, vint chosen, vint otherwise) {
    return (mask & chosen) | (~mask & otherwise);
}

/* Returns a mask of the first `count` lanes, which is all of them if count >= LANES. */
TEMPLATE vint first_lanes(size_t count) {
    vint index = {0};
    unrolled_for (int i = 0; i < LANES; i++)
        index[i] = i;
    return index < (int32_t)count;
}

TEMPLATE vint load_vector(const void *in) {
    vint vector;
    memcpy(&vector, in, sizeof vector);
    return vector;
}

TEMPLATE void prefetch(const uint8_t *start, size_t distance_bytes, size_t bytes) {
    unrolled_for (size_t line = 0; line < bytes; line += QC_CACHE_LINE)
        __builtin_prefetch(start + distance_bytes + line);
}

#endif
