#include "data/scales.h"

#include "format/codec.h"

bool scales_are_mx(const stored_tensor *scales) {
    return has_dtype(scales, "F8_E8M0") || has_dtype(scales, "U8");
}

static bool read_dtype(const stored_tensor *scales, scale_layout *layout, problem *why) {
    layout->scale = scales_are_mx(scales) ? QC_SCALE_MX : QC_SCALE_PT;
    for (qc_type type = QC_FP32; qc_is_float(type); type++)
        if (has_dtype(scales, qc_types[type].safetensors_dtype)) layout->type = type;
    return layout->type || layout->scale == QC_SCALE_MX ||
           fail(why, "the scales are %.20s, not one of F32, F16, BF16, F8_E8M0 and U8",
                scales->dtype);
}

/* Only a lone scale leaves a choice, and then every group that covers the tensor means the same. */
static uint32_t find_group(qc_scale scale, size_t elements, size_t scale_count) {
    if (!elements && !scale_count) return qc_default_group(scale);
    for (uint32_t group = QC_MIN_GROUP; group <= QC_MAX_GROUP; group *= 2)
        if ((elements + group - 1) / group == scale_count) return group;
    return 0;
}

/* Whether the scales are x's rows, folded or not, and then `tail` more dimensions. */
static bool has_rows_of(const tensor_shape *x, const tensor_shape *scales, int tail) {
    tensor_shape head = *scales, rows = *x;
    head.dimensions -= tail;
    rows.dimensions -= rows.dimensions > 0;
    return head.dimensions >= 0 &&
           (shape_equals(&head, &rows) || (head.dimensions == 1 && head.sizes[0] == shape_rows(x)));
}

/* The right number of scales can still be the wrong ones: transposed, or one for each row. */
static bool scales_follow(const tensor_shape *x, const tensor_shape *scales, uint32_t group) {
    const size_t rows = shape_rows(x), count = shape_elements(scales);
    const bool groups_span_rows = rows > 1 && shape_columns(x) % group;
    const bool flat = scales->dimensions <= 1 || (scales->dimensions == 2 && scales->sizes[1] == 1);
    if (flat) return !(groups_span_rows && count == rows);
    return !groups_span_rows &&
           (has_rows_of(x, scales, 1) || (shape_columns(scales) == 2 && has_rows_of(x, scales, 2)));
}

/* Scales for the tensor, for each row or for equal parts of a row, as several groups each. */
static bool find_repeats(const tensor_shape *x, const tensor_shape *scales, uint32_t wanted_group,
                         scale_layout *layout) {
    const size_t count = shape_elements(scales), elements = shape_elements(x);
    const bool lone = count == 1;
    size_t span = shape_columns(x);
    if (!lone && !has_rows_of(x, scales, 0)) {
        if (!count || !has_rows_of(x, scales, 1) || span % shape_columns(scales)) return false;
        span /= shape_columns(scales);
    }
    if (!lone && (!span || span % QC_MIN_GROUP)) return false;

    /* A lone scale fits any group. One that divides a row lets reduce-scatter cut between rows. */
    uint32_t group = QC_MAX_GROUP;
    while (group > QC_MIN_GROUP && span % group)
        group /= 2;
    layout->group = wanted_group && (lone || span % wanted_group == 0) ? wanted_group : group;
    layout->repeats = ((lone ? elements : span) + layout->group - 1) / layout->group;
    return true;
}

bool find_scale_layout(tensor_shape *x, const stored_tensor *scales, uint32_t wanted_group,
                       scale_layout *layout, problem *why) {
    *layout = (scale_layout){.repeats = 1};
    if (!read_dtype(scales, layout, why)) return false;
    const tensor_shape *shape = &scales->shape;
    const size_t count = shape_elements(shape), columns = shape_columns(x);
    layout->could_be_by_column = count > 1 && count == columns && shape_columns(shape) == columns;

    layout->group = find_group(layout->scale, shape_elements(x), count);
    const bool wants_smaller = count == 1 && wanted_group && wanted_group < layout->group;
    if (layout->group && !wants_smaller && scales_follow(x, shape, layout->group)) return true;
    if (!find_repeats(x, shape, wanted_group, layout))
        return fail(why, "scales of shape %s do not fit x of shape %s: %s", show_shape(shape).text,
                    show_shape(x).text,
                    layout->could_be_by_column
                        ? "a scale per column (channel) cannot be applied to groups"
                        : "there must be one for the tensor, for each row of a multiple of 32 "
                          "elements, or for each group of 32, 64, 128, 256, 512 or 1024 "
                          "consecutive elements");

    const bool in_blocks = layout->scale == QC_SCALE_MX && x->dimensions > 2 &&
                           columns == qc_default_group(QC_SCALE_MX) &&
                           shape->dimensions == x->dimensions - 1 && has_rows_of(x, shape, 0);
    if (in_blocks) {
        x->dimensions--;
        x->sizes[x->dimensions - 1] *= columns;
    }
    return true;
}

const void *scales_by_group(tensor_file *file, const stored_tensor *scales,
                            const scale_layout *layout, size_t elements, problem *why) {
    const bool is_mx = layout->scale == QC_SCALE_MX;
    if (layout->repeats == 1 && (is_mx || layout->type == QC_FP32)) return scales->data;
    const size_t groups = (elements + layout->group - 1) / layout->group;
    uint8_t *copy = tensor_file_buffer(file, groups * (is_mx ? 1 : sizeof(float)), why);
    for (size_t i = 0; copy && i < groups; i++) {
        const size_t from = i / layout->repeats;
        if (is_mx)
            copy[i] = scales->data[from];
        else
            qc_store_float(copy, QC_FP32, i, qc_load_float(scales->data, layout->type, from));
    }
    return copy;
}
