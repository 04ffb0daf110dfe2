#include "data/scales.h"

#include "format/codec.h"
#include "platform/sizes.h"

bool scales_are_mx(const stored_tensor *scales) {
    return has_dtype(scales, "F8_E8M0") || has_dtype(scales, "U8");
}

bool check_scales_dtype(const stored_tensor *scales, problem *why) {
    return qc_is_float(stored_type(scales)) || scales_are_mx(scales) ||
           fail(why, "the scales are %.20s, not one of F64, F32, F16, BF16, F8_E8M0 and U8",
                scales->dtype);
}

/* Returns the group size at which each group has exactly one stored scale of its own, so that no
 * scale need be repeated. Returns 0 if the kernels support no such size. */
static uint32_t stored_group(const tiling *tiles, size_t elements, size_t scale_count) {
    for (uint32_t group = QC_MIN_GROUP; group <= QC_MAX_GROUP; group *= 2)
        if (qc_divide_up(elements, group) == scale_count && tiles_hold_groups_of(tiles, group))
            return group;
    return 0;
}

static uint32_t choose_group(const tensor_shape *x, const tiling *tiles, size_t scale_count,
                             uint32_t wanted) {
    const uint32_t stored = stored_group(tiles, shape_elements(x), scale_count);
    const bool lone = scale_count == 1;
    const bool whole_rows = shape_columns(&tiles->tile) == shape_columns(&tiles->whole);
    const bool fits = wanted && tiles_hold_groups_of(tiles, wanted);
    if (fits && (whole_rows || !stored)) return wanted;
    if (stored) return stored;

    /* Take the largest group size at which no group spans two stored scales. If the tensor has only
     * one scale, any size would do. Then take a size that divides a row, so that a reduce-scatter
     * can split the tensor between rows. */
    for (uint32_t group = QC_MAX_GROUP; group >= QC_MIN_GROUP; group /= 2)
        if (lone ? shape_columns(x) % group == 0 : tiles_hold_groups_of(tiles, group)) return group;
    return lone ? QC_MIN_GROUP : 0;
}

/* Returns whether the codes, x, have the shape (rows, groups, 32) and the scales (rows, groups).
 * Model checkpoints store the MXFP4 format that way. */
static bool is_in_mx_blocks(const tensor_shape *x, const stored_tensor *scales) {
    return scales_are_mx(scales) && x->dimensions > 2 &&
           shape_columns(x) == qc_default_group(QC_SCALE_MX) &&
           scales->shape.dimensions == x->dimensions - 1 && has_rows_of(x, &scales->shape, 0);
}

bool find_scale_layout(tensor_shape *x, const stored_tensor *scales, const char *scales_per,
                       uint32_t wanted_group, scale_layout *layout, problem *why) {
    *layout = (scale_layout){.scale = scales_are_mx(scales) ? QC_SCALE_MX : QC_SCALE_PT,
                             .type = stored_type(scales)};
    if (is_in_mx_blocks(x, scales)) {
        x->dimensions--;
        x->sizes[x->dimensions - 1] *= x->sizes[x->dimensions];
    }
    const size_t elements = shape_elements(x), count = shape_elements(&scales->shape);
    if (!elements) {
        layout->group = wanted_group ? wanted_group : qc_default_group(layout->scale);
        return true;
    }
    if (!choose_reading(x, &scales->shape, scales_per, wanted_group, &layout->tiles, why))
        return false;
    layout->group = choose_group(x, &layout->tiles, count, wanted_group);
    layout->repeats = layout->group && qc_divide_up(elements, layout->group) != count;
    layout->is_wanted_group = tiles_are_groups_of(&layout->tiles, wanted_group);
    return true;
}

static float load_scale(const stored_tensor *scales, const scale_layout *layout, size_t index) {
    return layout->scale == QC_SCALE_MX ? qc_e8m0_value(scales->data[index])
                                        : qc_load_float(scales->data, layout->type, index);
}

const void *scales_by_group(tensor_file *file, const stored_tensor *scales,
                            const scale_layout *layout, size_t elements, problem *why) {
    const bool is_mx = layout->scale == QC_SCALE_MX;
    if (!layout->repeats && (is_mx || layout->type == QC_FP32)) return scales->data;
    const size_t groups = qc_divide_up(elements, layout->group);
    uint8_t *copy = tensor_file_buffer(file, groups * (is_mx ? 1 : sizeof(float)), why);
    for (size_t i = 0; copy && i < groups; i++) {
        const size_t from = tile_of(&layout->tiles, i * layout->group);
        if (is_mx)
            copy[i] = scales->data[from];
        else
            qc_store_float(copy, QC_FP32, i, load_scale(scales, layout, from));
    }
    return copy;
}

const void *dequantized(tensor_file *file, qc_type type, const void *codes,
                        const stored_tensor *scales, const scale_layout *layout, problem *why) {
    const tiling *tiles = &layout->tiles;
    const size_t elements = shape_elements(&tiles->whole), columns = shape_columns(&tiles->whole);
    const size_t width = shape_columns(&tiles->tile);
    uint8_t *values = tensor_file_buffer(file, elements * sizeof(float), why);
    for (size_t row = 0; values && row < elements; row += columns) {
        const size_t first_tile = tile_of(tiles, row);
        for (size_t i = 0; i < columns; i++) {
            const float code = qc_decode(type, qc_load_code(codes, type, row + i));
            const float scale = load_scale(scales, layout, first_tile + i / width);
            qc_store_float(values, QC_FP32, row + i, code * scale);
        }
    }
    return values;
}
