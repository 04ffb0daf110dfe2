#include "format/format.h"

const qc_encoding_info qc_encodings[QC_ENCODING_COUNT] = {
    [QC_ENCODING_NONE] = {"none", QC_TYPE_NONE, QC_SCALE_PT, 0, 0},
    [QC_PLAIN_FP32] = {"fp32", QC_FP32, QC_SCALE_PT, 32, 0},
    [QC_PLAIN_FP16] = {"fp16", QC_FP16, QC_SCALE_PT, 16, 0},
    [QC_PLAIN_BF16] = {"bf16", QC_BF16, QC_SCALE_PT, 16, 0},
    [QC_INT8_PT] = {"int8/pt", QC_INT8, QC_SCALE_PT, 8, 4},
    [QC_E4M3_PT] = {"e4m3/pt", QC_E4M3, QC_SCALE_PT, 8, 4},
    [QC_E5M2_PT] = {"e5m2/pt", QC_E5M2, QC_SCALE_PT, 8, 4},
    [QC_HIF8_PT] = {"hif8/pt", QC_HIF8, QC_SCALE_PT, 8, 4},
    [QC_E4M3_MX] = {"e4m3/mx", QC_E4M3, QC_SCALE_MX, 8, 1},
    [QC_E5M2_MX] = {"e5m2/mx", QC_E5M2, QC_SCALE_MX, 8, 1},
    [QC_E2M1_MX] = {"e2m1/mx", QC_E2M1, QC_SCALE_MX, 4, 1},
};

const char *const qc_type_names[] = {"none", "fp32", "fp16", "bf16", "int8",
                                     "e4m3", "e5m2", "hif8", "e2m1", NULL};
const char *const qc_scale_names[] = {"pt", "mx", NULL};
const char *const qc_mx_rule_names[] = {"ceil", "floor", NULL};

qc_encoding qc_format_encoding(qc_format format) {
    for (qc_encoding encoding = QC_INT8_PT; encoding < QC_ENCODING_COUNT; encoding++) {
        const qc_encoding_info *info = &qc_encodings[encoding];
        if (info->type == format.codes && info->scale == format.scale) return encoding;
    }
    return QC_ENCODING_NONE;
}

uint32_t qc_format_group(qc_format format) {
    if (format.group_elements) return format.group_elements;
    return format.scale == QC_SCALE_MX ? 32 : 128;
}

const char *qc_format_fault(qc_format format) {
    if (!qc_format_encoding(format)) {
        if (format.scale == QC_SCALE_PT) return "pt scales go with int8, e4m3, e5m2 or hif8 codes";
        if (format.scale == QC_SCALE_MX) return "mx scales go with e4m3, e5m2 or e2m1 codes";
        return "the scale mode is neither pt nor mx";
    }
    const uint32_t group = qc_format_group(format);
    if (group < QC_MIN_GROUP || group > QC_MAX_GROUP || group & (group - 1))
        return "the group must be a power of two from 32 to 1024";
    if ((unsigned)format.mx_rule > QC_MX_FLOOR) return "the mx rule is neither ceil nor floor";
    return NULL;
}

size_t qc_codes_bytes(qc_format format, size_t elements) {
    return qc_format_fault(format) ? 0 : qc_data_bytes(qc_format_encoding(format), elements);
}

size_t qc_scales_bytes(qc_format format, size_t elements) {
    if (qc_format_fault(format)) return 0;
    return qc_scale_bytes(qc_format_encoding(format), qc_format_group(format), elements);
}
