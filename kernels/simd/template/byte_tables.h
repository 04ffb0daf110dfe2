/* Decodes e2m1 and HiFloat8 with 16-entry byte tables, for instruction sets that have no lookup in
 * larger tables. */
#ifndef QC_SIMD_TEMPLATE_BYTE_TABLES_H
#define QC_SIMD_TEMPLATE_BYTE_TABLES_H

#include "simd/primitives.h"

/* These tables hold the low and the high byte of each e2m1 code's value as a bf16. */
static const uint8_t e2m1_low_bytes[16] = {0x00, 0x00, 0x80, 0xC0, 0x00, 0x40, 0x80, 0xC0,
                                           0x00, 0x00, 0x80, 0xC0, 0x00, 0x40, 0x80, 0xC0};
static const uint8_t e2m1_high_bytes[16] = {0x00, 0x3F, 0x3F, 0x3F, 0x40, 0x40, 0x40, 0x40,
                                            0x80, 0xBF, 0xBF, 0xBF, 0xC0, 0xC0, 0xC0, 0xC0};

/* HiFloat8's 128 magnitudes form 16 rows of 8 columns. Each is decoded to the byte 8 * (exponent +
 * 15) + its three mantissa bits. Within a row, that byte rises by 1, 2 or 4 per column, once
 * certain bits of the column number are flipped.
 *
 * Each row has a tag from the enum below, which says how fast the row rises. A code's key is its
 * row's tag plus its flipped column number. split_hif8() adds the key to the row's base, which
 * gives a rise of 1 per column, and looks the key up in tables for the rest of the rise. */
enum {
    BY_1 = 0x80,
    BY_2 = LOOK_UP_SPARE_BIT,
    BY_4 = LOOK_UP_SPARE_BIT | 8,
    TOP_ROW = 0xC0,  /* rises by 4, and ends with infinity */
    TINY_ROW = 0xC8, /* zero, and the values with no mantissa */
    TO_IRREGULAR = 0x100 - TOP_ROW,
    /* Row 0's starting byte. NaN (code 0x80) is in that row, but uses infinity's table entry.
     * Adding that entry to 230 gives the bits of a NaN. */
    TINY_START = 230,
    HIF8_SPLIT_EXPONENT = -16,
};

/* Calls X(row, tag, bits of the column to flip, decoded byte of column 0) for each row. */
#define START(exponent) (8 * ((exponent) + 15))
/* clang-format off */
#define HIF8_ROWS(X) \
    X(0, TINY_ROW, 0, TINY_START),  X(1, BY_1, 0, START(0)), \
    X(2, BY_1, 0, START(1)),        X(3, BY_1, 0, START(-1)), \
    X(4, BY_1, 0, START(2)),        X(5, BY_1, 0, START(3)), \
    X(6, BY_1, 0, START(-2)),       X(7, BY_1, 0, START(-3)), \
    X(8, BY_2, 0, START(4)),        X(9, BY_2, 0, START(6)), \
    X(10, BY_2, 4, START(-5)),      X(11, BY_2, 4, START(-7)), \
    X(12, BY_4, 0, START(8)),       X(13, TOP_ROW, 0, START(12)), \
    X(14, BY_4, 6, START(-11)),     X(15, BY_4, 6, START(-15))
/* clang-format on */
#define ROW_TO_KEY(row, tag, flip, start) (uint8_t)((row) << 3 ^ (tag) ^ (flip))
#define ROW_BASE(row, tag, flip, start) (uint8_t)((start) - (tag))
#define TINY(column) (uint8_t)(START((column)-23) - TINY_START - (column))

/* Decodes each HiFloat8 code to the top 12 bits of an fp32 that is 2^16 times its value. The top 4
 * bits go to the low nibble of `high`, and the next 8 to `low`. */
TEMPLATE void split_hif8(vbytes codes, vbytes *low, vbytes *high) {
    static const uint8_t to_key[16] = {HIF8_ROWS(ROW_TO_KEY)}, bases[16] = {HIF8_ROWS(ROW_BASE)};
    static const uint8_t regular_low[16] = {0, 1, 2, 3, 4, 5, 6, 7, 0, 3, 6, 9, 12, 15, 18, 21};
    static const uint8_t irregular_low[16] = {
        0,       3,       6,       9,       12,      15,      18,     25, 256 - TINY_START,
        TINY(1), TINY(2), TINY(3), TINY(4), TINY(5), TINY(6), TINY(7)};
    static const uint8_t irregular_high[16] = {0, 0,  0,  0,  0,  0,  0,  3,
                                               0, 15, 15, 15, 15, 15, 15, 15};

    const vbytes magnitudes = codes & 0x7F, rows = magnitudes >> 3;
    const vbytes keys = magnitudes ^ look_up(to_key, rows);
    const vbytes irregular = keys + (uint8_t)TO_IRREGULAR + (vbytes)(codes == 0x80);
    *low = keys + look_up(bases, rows) + look_up(regular_low, keys) +
           look_up(irregular_low, irregular);
    *high = four_with_sign_of(codes) + look_up(irregular_high, irregular);
}

#endif
