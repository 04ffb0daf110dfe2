/* What the types and formats are: names, sizes, and which combinations exist. */
#ifndef QC_FORMAT_FORMAT_H
#define QC_FORMAT_FORMAT_H

#include <qcoll/qcoll.h>

enum { QC_MIN_GROUP = 32, QC_MAX_GROUP = 1024, QC_TYPE_COUNT = QC_E2M1 + 1 };

/* Tables by float type have this many entries, and leave QC_TYPE_NONE empty. */
enum { QC_FLOAT_TYPES = QC_BF16 + 1 };

/* How a buffer holds its numbers: a float type, or codes with one kind of scale. */
typedef enum qc_encoding {
    QC_ENCODING_NONE = QC_TYPE_NONE,
    QC_PLAIN_FP32 = QC_FP32,
    QC_PLAIN_FP16 = QC_FP16,
    QC_PLAIN_BF16 = QC_BF16,
    QC_INT8_PT,
    QC_E4M3_PT,
    QC_E5M2_PT,
    QC_HIF8_PT,
    QC_E4M3_MX,
    QC_E5M2_MX,
    QC_E2M1_MX,
    QC_ENCODING_COUNT,
} qc_encoding;

typedef struct qc_encoding_info {
    const char *name; /* "bf16", "e4m3/mx" */
    qc_type type;
    qc_scale scale;
    uint8_t element_bits;
    uint8_t scale_bytes; /* 0 for a float type */
} qc_encoding_info;

extern const qc_encoding_info qc_encodings[QC_ENCODING_COUNT];

/* These end with NULL. */
extern const char *const qc_type_names[];
extern const char *const qc_scale_names[];
extern const char *const qc_mx_rule_names[];

static inline bool qc_is_float(qc_type type) {
    return type == QC_FP32 || type == QC_FP16 || type == QC_BF16;
}

static inline size_t qc_float_bytes(qc_type type) {
    return type == QC_FP32 ? 4 : 2;
}

/* QC_ENCODING_NONE if the codes do not go with the scale. */
qc_encoding qc_format_encoding(qc_format format);

/* The group, with the default filled in. */
uint32_t qc_format_group(qc_format format);

/* What is wrong with a quantized format, or NULL. */
const char *qc_format_fault(qc_format format);

static inline size_t qc_data_bytes(qc_encoding encoding, size_t elements) {
    return (elements * qc_encodings[encoding].element_bits + 7) / 8;
}

static inline size_t qc_scale_bytes(qc_encoding encoding, uint32_t group, size_t elements) {
    return ((elements + group - 1) >> __builtin_ctz(group)) * qc_encodings[encoding].scale_bytes;
}

#endif
