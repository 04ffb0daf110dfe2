/* Formats: which codes go with which scales, their names and their sizes. */
#ifndef QC_FORMAT_FORMAT_H
#define QC_FORMAT_FORMAT_H

#include "format/types.h"

enum { QC_MIN_GROUP = 32, QC_MAX_GROUP = 1024 };

#define QC_LIST_ENCODING(unused, encoding, ...) encoding,

/* How a buffer holds its numbers: as a plain (unquantized) type, or as codes with one kind of
 * scale. */
typedef enum qc_encoding {
    QC_ENCODING_NONE = QC_TYPE_NONE,
    QC_PLAIN_FP32 = QC_FP32,
    QC_PLAIN_FP16 = QC_FP16,
    QC_PLAIN_BF16 = QC_BF16,
    QC_PLAIN_FP64,
    QC_PLAIN_INT32,
    QC_PLAIN_INT64,
    QC_PLAIN_BYTE,
    QC_EACH_QUANTIZED(QC_LIST_ENCODING, ) /* such as QC_INT8_PT and QC_E4M3_MX */
    QC_ENCODING_COUNT,
    QC_FIRST_QUANTIZED = QC_PLAIN_BYTE + 1,
} qc_encoding;

#define QC_PLAIN_ENCODING(type) ((type) < QC_FP64 ? (type) : (type)-QC_FP64 + QC_PLAIN_FP64)

/* Returns the encoding of a type that is not a code. */
static inline qc_encoding qc_plain_encoding(qc_type type) {
    return (qc_encoding)QC_PLAIN_ENCODING(type);
}

typedef struct qc_encoding_info {
    const char *name; /* "bf16", "e4m3/mx" */
    qc_type type;
    qc_scale scale;
    uint8_t element_bits;
    uint8_t scale_bytes; /* 0 for a plain type */
} qc_encoding_info;

extern const qc_encoding_info qc_encodings[QC_ENCODING_COUNT];

/* Each list of names is indexed by its enum, and ends with NULL. */
extern const char *const qc_type_names[];
extern const char *const qc_code_names[]; /* entry 0 names QC_FIRST_CODE_TYPE */
extern const char *const qc_scale_names[];
extern const char *const qc_mx_rule_names[];

/* Returns QC_ENCODING_NONE if the format's codes do not go with its scale. */
qc_encoding qc_format_encoding(qc_format format);

static inline uint32_t qc_default_group(qc_scale scale) {
    return scale == QC_SCALE_MX ? 32 : 128;
}

/* Returns the number of elements in a group, or qc_default_group() if the format gives 0. */
uint32_t qc_format_group(qc_format format);

/* Returns a message that says what is wrong with a quantized format, or NULL if it is valid. The
 * message lasts until this thread calls the function again. */
const char *qc_format_fault(qc_format format);

enum { QC_REDUCTION_COUNT = QC_REDUCE_PREMUL_SUM + 1 };

/* Says whether a reduction picks one of its values, rather than adding them up. */
static inline bool qc_selects(qc_reduction reduction) {
    return reduction == QC_REDUCE_MAX || reduction == QC_REDUCE_MIN;
}

/* Returns a message that says why `reduction` cannot turn `input` into `out_type`, or NULL if it
 * can. */
const char *qc_reduction_fault(qc_reduction reduction, qc_encoding input, qc_type out_type);

static inline size_t qc_data_bytes(qc_encoding encoding, size_t elements) {
    return (elements * qc_encodings[encoding].element_bits + 7) / 8;
}

static inline size_t qc_scale_bytes(qc_encoding encoding, uint32_t group, size_t elements) {
    return ((elements + group - 1) >> __builtin_ctz(group)) * qc_encodings[encoding].scale_bytes;
}

#endif
