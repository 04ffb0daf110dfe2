/* The primitives that each instruction set must define for the generic kernels in template/. A
 * missing or mistyped primitive is a compile error. Arithmetic that C's operators can express needs
 * no primitive. A block is 32 consecutive elements, and a word is 16 bits. LANES is the number of
 * 32-bit lanes in a vector.
 *
 * A variant is the code for one set of CPU features. Variant NAME has the header NAME/NAME.h,
 * compiler flags in CMakeLists.txt and a row in dispatch.c. The header defines the macros below,
 * includes this file and defines the functions. Each template/..._tmpl.c is then compiled once with
 * that header. All `type`, `order` and `range` arguments are constants.
 *
 *   VECTOR_BYTES         the size of a vector
 *   VECTOR_REGISTERS     how many vector registers there are
 *   STREAM_ALIGNMENT     the least alignment of any non-temporal store
 *   LOOK_UP_SPARE_BIT    only for template/byte_tables.h: an index bit that look_up() ignores, or 0
 *   WIDENING_FMA         optional: defined if there is an FMA from 16-bit floats to fp32
 *   DOT_PRODUCTS         optional: defined if there is a bf16 dot product for add_two_blocks()
 *   BYTE_PRODUCTS        optional: defined if e2m1 is summed fastest as small integers
 *   HIF8_DECODER_TABLES  optional: defined if decode() reads tables that are made at run time
 *   OWN_HIF8_ENCODER     optional: defined if the variant has its own, faster encode_hif8()
 *   OVERRIDES            optional: the kernels that a variant has of its own; see tables.h
 *   MASKED_LOADS         optional: defined if a load can leave out the end of a vector
 */
#ifndef QC_SIMD_PRIMITIVES_H
#define QC_SIMD_PRIMITIVES_H

#if !defined(VECTOR_BYTES) || !defined(VECTOR_REGISTERS) || !defined(STREAM_ALIGNMENT)
#error "an instruction set must define VECTOR_BYTES, VECTOR_REGISTERS and STREAM_ALIGNMENT first"
#endif
#ifdef __clang__ /* make a missing primitive an error in Clang, as it already is in GCC */
#pragma clang diagnostic error "-Wundefined-internal"
#endif

#include "simd/template/block.h"

/* ---- Lanes ---- */

TEMPLATE vfloat multiply_add(vfloat a, vfloat b, vfloat c); /* a * b + c, rounded once */
TEMPLATE vint min_int(vint a, vint b);
TEMPLATE vint max_int(vint a, vint b);
TEMPLATE vint max_halves(vint a, vint b); /* compares signed 16-bit lanes */
TEMPLATE vint min_halves(vint a, vint b);
TEMPLATE bool any_negative(vint a);
TEMPLATE vint load_widened_bytes(const uint8_t *in); /* loads LANES unsigned bytes */
TEMPLATE vfloat load_int8(const uint8_t *in);        /* converts LANES signed bytes */

#ifdef MASKED_LOADS
/* Loads fewer than LANES unsigned numbers, of 1 or 4 bytes each. The other lanes are zero. */
TEMPLATE vint load_first_lanes(const uint8_t *in, size_t count, size_t bytes);
#endif

/* Does round `level` of the shuffles that reduce LANES vectors to one vector of their maxima. The
 * caller takes the lane-wise maximum of `a` and `b` after each round. */
TEMPLATE void deinterleave(vint *a, vint *b, int level);

/* Does shuffle number `step` of the log2(LANES) that take two vectors from PAIRED (even elements in
 * `a`, odd ones in `b`) to IN_ORDER. Afterwards, a lane that holds element i in `a` holds element i
 * + (2 << step) in `b`. With `back`, the shuffle is undone. */
TEMPLATE void regroup(vfloat *a, vfloat *b, int step, bool back);
TEMPLATE void put_in_pairs(vfloat *a, vfloat *b); /* puts even elements in `a`, odd ones in `b` */

/* ---- Bytes ---- */

/* Gives table[index] for an index below 16, and 0 for one of 128 or more. */
TEMPLATE vbytes look_up(const uint8_t table[16], vbytes index);
TEMPLATE vbytes subtract_down_to_zero(vbytes a, uint8_t b);

#ifdef LOOK_UP_SPARE_BIT
/* Returns -4, 0 or 4 in each byte's low four bits, for a negative, zero or positive byte. */
TEMPLATE vbytes four_with_sign_of(vbytes a);
#endif

/* ---- 16-bit lanes to bytes ---- */

/* narrow() and narrow_signs() pack two vectors of words into one vector of bytes. The order of the
 * bytes depends on the instruction set, and store_narrowed() corrects it. narrow() shifts each word
 * right and saturates it; `shift` is 4, 5 or 8, and must be 5 if `is_signed`. narrow_signs() gives
 * each word's sign in the top bit of its byte, and leaves the other bits unspecified. */
TEMPLATE voctets narrow(vwords first, vwords second, int shift, bool is_signed);
TEMPLATE voctets narrow_signs(vwords first, vwords second);

TEMPLATE voctets look_up_octets(const uint8_t table[16], voctets index); /* as look_up() */
TEMPLATE voctets octets_down_to_zero(voctets a, uint8_t b);              /* a - b, but at least 0 */
TEMPLATE voctets max_octets(voctets a, voctets b);
TEMPLATE bool any_within(voctets a, uint8_t first, uint8_t count);

/* Stores codes that came from narrow(), in index order: a byte each, or two in a byte if
 * `are_nibbles`. `codes` holds one block, or two if vectors have 64 bytes. */
TEMPLATE void store_narrowed(uint8_t *out, const voctets codes[BYTE_VECTORS], bool are_nibbles,
                             store_mode mode);

/* ---- A block of any type to fp32 ---- */

/* Returns the order of lanes in which to decode a block that will be stored as `out_type`. */
TEMPLATE lane_order decoded_order(qc_type type, qc_type out_type);

/* decode() may give scaled values. Multiply them by 2^decoded_exponent() to get the real ones. */
TEMPLATE int decoded_exponent(qc_type type);

TEMPLATE void decode(vfloat values[BLOCK_VECTORS], const uint8_t *in, qc_type type,
                     lane_order order);

#ifdef HIF8_DECODER_TABLES
/* Fills this source file's HiFloat8 decoding tables. It must run before the file's kernels. */
TEMPLATE void prepare_hif8_decoder(void);
#endif

#ifdef WIDENING_FMA
/* Sets the sums to +0. `in` is the block that will be added first. */
TEMPLATE void clear_sums(vfloat sums[BLOCK_VECTORS], const uint8_t *in, qc_type type);

/* Adds the decoded block times `scale` to the sums, or returns false if no widening FMA suits the
 * type. The scale is 1 for floats; for codes, no product may overflow or underflow. */
TEMPLATE bool add_widened(vfloat sums[BLOCK_VECTORS], const uint8_t *in, float scale, qc_type type,
                          lane_order order);
#endif

#ifdef DOT_PRODUCTS
/* Adds a scaled block of `first`, and then one of `second`, to the sums. The bits of `scales` hold
 * both mx (power-of-two) scales as bf16, with that of `first` in the high half. Each scale must be
 * from 2^-94 to 2^94, unless its group is all zeros. */
TEMPLATE void add_two_blocks(vfloat sums[BLOCK_VECTORS], const uint8_t *first,
                             const uint8_t *second, float scales, qc_type type);
TEMPLATE lane_order order_of_two_blocks(qc_type type);

/* Fills this source file's tables for add_two_blocks(). It must run before the file's kernels. */
TEMPLATE void prepare_dot_products(void);
#endif

#ifdef BYTE_PRODUCTS
/* Adds a block of e2m1 codes from each of two inputs to integer sums. A code of value v adds (12 +
 * 2v) times its input's weight. The four bytes of `*weights` are the weights of `first`, `second`,
 * `first` and `second`. */
TEMPLATE void add_weighted_blocks(vwords sums[WORD_VECTORS], const uint8_t *first,
                                  const uint8_t *second, const float *weights);

/* Turns the sums from add_weighted_blocks() into floats in PAIRED order. Each sum becomes a float's
 * low 16 bits. The high 16 bits come from `*high_halves`, which holds them twice. */
TEMPLATE void widen_sums(vfloat values[BLOCK_VECTORS], const vwords sums[WORD_VECTORS],
                         const float *high_halves);
#endif

/* If is_unpacked() is true of a type, it is decoded in two steps: unpack() widens a block of codes
 * to words in memory, and decode() reads those words instead of the codes.
 *
 * With a non-NULL `seen`, unpack() may save time by decoding a NaN as a number. It must then record
 * the codes in `seen`, so that saw_nan() returns true and the caller can redo the sum with a NULL
 * `seen`. */
typedef struct code_maxima {
    vsigned_bytes as_signed;
    vbytes as_unsigned;
} code_maxima;

TEMPLATE bool is_unpacked(qc_type type);
TEMPLATE void unpack(vint words[WORD_VECTORS], const uint8_t *in, qc_type type, code_maxima *seen);
TEMPLATE bool saw_nan(const code_maxima *seen);

/* ---- From lanes in `order` to narrower types in index order, rounding ties to even ---- */

TEMPLATE void put_in_order(vfloat *first, vfloat *second, lane_order order);
TEMPLATE vint pack_fp16(vfloat first, vfloat second, lane_order order);
TEMPLATE vint pack_bf16(vfloat first, vfloat second, lane_order order, float_range range);

/* Packs byte number `byte` of each 32-bit lane into `bytes`. Byte 0 is the least significant. */
TEMPLATE void pack_bytes(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS], int byte,
                         lane_order order);

/* Like pack_bytes() for byte 0. Each lane's low 16 bits must be a sign-extended int8. */
TEMPLATE void pack_int8(vbytes bytes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS],
                        lane_order order);

#ifdef OWN_HIF8_ENCODER
/* Fills this source file's HiFloat8 encoding tables. It must run before the file's kernels. */
TEMPLATE void prepare_hif8_encoder(void);

/* Encodes floats of a magnitude up to 16, given as their bits. Ties go away from zero. */
TEMPLATE void encode_hif8(vbytes codes[BYTE_VECTORS], const vint lanes[BLOCK_VECTORS],
                          lane_order order);
#endif

/* ---- Stores ---- */

/* Stores `count` vectors, which must add up to a multiple of 64 bytes. */
TEMPLATE void store_vectors(uint8_t *out, const vint *vectors, size_t count, store_mode mode);

/* These store a block's codes: a byte each, or two in a byte with the first in the low nibble. */
TEMPLATE void store_codes(uint8_t *out, const vbytes codes[BYTE_VECTORS], store_mode mode);
TEMPLATE void store_nibbles(uint8_t *out, const vbytes codes[BYTE_VECTORS], store_mode mode);

#endif
