#include "format/format.h"

#include <stdio.h>

#define PLAIN_ENCODING(unused, type, name, bits, ...)                                              \
    [QC_PLAIN_ENCODING(type)] = {name, type, QC_SCALE_PT, bits, 0},
#define QUANTIZED_ENCODING(unused, encoding, type, scale, name, bits)                              \
    [encoding] = {name, type, scale, bits, (scale) == QC_SCALE_PT ? sizeof(float) : 1},
const qc_encoding_info qc_encodings[QC_ENCODING_COUNT] = {
    {.name = "none"},
    QC_FLOAT_ROWS(PLAIN_ENCODING, ) QC_UNCONVERTED_ROWS(PLAIN_ENCODING, )
        QC_EACH_QUANTIZED(QUANTIZED_ENCODING, )};

#define TYPE_NAME(type, name, ...) [type] = (name),
const char *const qc_type_names[QC_TYPE_COUNT + 1] = {"none", QC_EACH_TYPE(TYPE_NAME)};
#define CODE_NAME(type, name, ...) name,
const char *const qc_code_names[] = {QC_EACH_CODE_TYPE(CODE_NAME) NULL};
const char *const qc_scale_names[] = {"pt", "mx", NULL};
const char *const qc_mx_rule_names[] = {"ceil", "floor", NULL};

qc_encoding qc_format_encoding(qc_format format) {
    for (qc_encoding encoding = QC_FIRST_QUANTIZED; encoding < QC_ENCODING_COUNT; encoding++) {
        const qc_encoding_info *info = &qc_encodings[encoding];
        if (info->type == format.codes && info->scale == format.scale) return encoding;
    }
    return QC_ENCODING_NONE;
}

uint32_t qc_format_group(qc_format format) {
    return format.group_elements ? format.group_elements : qc_default_group(format.scale);
}

/* Returns a message such as "mx scales go with e4m3, e5m2 or e2m1 codes". */
__attribute__((cold, noinline)) static const char *list_codes_for(qc_scale scale) {
    const char *names[QC_TYPE_COUNT];
    int count = 0;
    for (qc_type type = QC_FIRST_CODE_TYPE; qc_is_code(type); type++)
        if (qc_format_encoding((qc_format){.codes = type, .scale = scale}))
            names[count++] = qc_type_names[type];

    static _Thread_local char text[32 + 16 * QC_TYPE_COUNT]; /* for names of up to 12 letters */
    int length = snprintf(text, sizeof text, "%s scales go with ", qc_scale_names[scale]);
    for (int i = 0; i < count && length < (int)sizeof text; i++) {
        const char *after = i == count - 1 ? " codes" : i == count - 2 ? " or " : ", ";
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%s", names[i], after);
    }
    return text;
}

const char *qc_format_fault(qc_format format) {
    if ((unsigned)format.scale > QC_SCALE_MX) return "the scale mode is neither pt nor mx";
    if (!qc_format_encoding(format)) return list_codes_for(format.scale);
    const uint32_t group = qc_format_group(format);
    if (group < QC_MIN_GROUP || group > QC_MAX_GROUP || group & (group - 1))
        return "the group must be a power of two from 32 to 1024";
    if ((unsigned)format.mx_rule > QC_MX_FLOOR) return "the mx rule is neither ceil nor floor";
    return NULL;
}

const char *qc_reduction_fault(qc_reduction reduction, qc_encoding input, qc_type out_type) {
    const qc_type type = qc_encodings[input].type;
    if ((unsigned)reduction >= QC_REDUCTION_COUNT) return "the reduction is unknown";
    if (type == QC_BYTE) return "bytes can be moved, but not reduced";
    if (qc_selects(reduction) && qc_is_code(type))
        return "a maximum or a minimum is never quantized";
    if (qc_selects(reduction) && type != out_type)
        return "a maximum or a minimum needs an output of the input's type";
    if (qc_is_float(type) || qc_is_code(type))
        return qc_is_float(out_type) ? NULL : "the output type must be fp32, fp16 or bf16";
    if (type != out_type) return "fp64, int32 and int64 need an output of the input's type";
    if (qc_is_integer(type) && reduction == QC_REDUCE_PREMUL_SUM)
        return "integers cannot be multiplied by a factor";
    return NULL;
}

size_t qc_codes_bytes(qc_format format, size_t elements) {
    return qc_format_fault(format) ? 0 : qc_data_bytes(qc_format_encoding(format), elements);
}

size_t qc_scales_bytes(qc_format format, size_t elements) {
    if (qc_format_fault(format)) return 0;
    return qc_scale_bytes(qc_format_encoding(format), qc_format_group(format), elements);
}
