#include "data/rank_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/words.h"

const char *dtype_of(qc_type type) {
    return qc_types[type].safetensors_dtype;
}

static bool has_dtype(const stored_tensor *t, const char *dtype) {
    return strcmp(t->dtype, dtype) == 0;
}

static bool refuse_dtype(const stored_tensor *x, problem *why) {
    AUTO_FREE char *known = text_printf("%s", dtype_of(QC_FP32));
    for (qc_type type = QC_FP32 + 1; qc_type_names[type]; type++)
        if (strcmp(dtype_of(type), "U8") != 0) text_append(&known, ", %s", dtype_of(type));
    return fail(why, "x is %.20s, not one of %s and U8", x->dtype, known);
}

static bool read_type(const stored_tensor *x, qc_type codes, qc_type *type, problem *why) {
    if (has_dtype(x, "U8")) {
        *type = codes;
        return codes || fail(why, "x is U8: say which codes it holds with --format");
    }
    for (*type = QC_FP32; qc_type_names[*type]; ++*type) {
        if (!has_dtype(x, dtype_of(*type))) continue;
        if (qc_is_float(*type) || !codes || codes == *type) return true;
        return fail(why, "x is %s, but --format is %s", x->dtype, qc_type_names[codes]);
    }
    return refuse_dtype(x, why);
}

/* Only a lone scale leaves a choice, and then every group that covers the tensor means the same. */
static uint32_t find_group(qc_format format, size_t elements, size_t scale_count) {
    if (!elements && !scale_count) return qc_format_group(format);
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

static bool read_format(const tensor_shape *x, const stored_tensor *scales, qc_format *format,
                        problem *why) {
    if (has_dtype(scales, "F8_E8M0") || has_dtype(scales, "U8"))
        format->scale = QC_SCALE_MX;
    else if (!has_dtype(scales, "F32"))
        return fail(why, "the scales are %.20s, not one of F32, F8_E8M0 and U8", scales->dtype);
    const char *fault = qc_format_fault(*format);
    if (fault)
        return fail(why, "%s codes with %s scales: %s", qc_type_names[format->codes], scales->dtype,
                    fault);

    const uint32_t group = find_group(*format, shape_elements(x), shape_elements(&scales->shape));
    format->group_elements = group;
    if (group && scales_follow(x, &scales->shape, group)) return true;
    return fail(why,
                "scales of shape %s do not fit x of shape %s: there must be one for each group of "
                "32, 64, 128, 256, 512 or 1024 consecutive elements",
                show_shape(&scales->shape).text, show_shape(x).text);
}

bool read_rank(const safetensors *file, qc_type codes, rank_files *found, problem *why) {
    const stored_tensor *x = safetensors_find(file, "x"),
                        *scales = safetensors_find(file, "scales");
    if (!x) return fail(why, "it has no tensor named x");
    if (!read_type(x, codes, &found->type, why)) return false;

    tensor_shape shape = x->shape;
    if (qc_is_nibble(found->type) && has_dtype(x, "U8")) {
        const size_t columns = 2 * shape_columns(&shape);
        if (!shape.dimensions) shape.dimensions = 1;
        shape.sizes[shape.dimensions - 1] = columns;
    }
    found->shape = shape;
    found->elements = shape_elements(&shape);
    found->data[0] = x->data;
    found->scales[0] = scales ? scales->data : NULL;
    found->format = (qc_format){0};

    if (qc_is_float(found->type))
        return !scales || fail(why, "it has scales, but x is %s and not codes", x->dtype);
    if (!scales) return fail(why, "x holds codes, but there is no tensor named scales");
    found->format.codes = found->type;
    return read_format(&shape, scales, &found->format, why);
}

/* Everything that the ranks must agree on, in words. */
static char *describe(const rank_files *rank) {
    if (qc_is_float(rank->type))
        return text_printf("%s %s", qc_type_names[rank->type], show_shape(&rank->shape).text);
    return text_printf("%s %s in groups of %u", qc_encodings[qc_format_encoding(rank->format)].name,
                       show_shape(&rank->shape).text, rank->format.group_elements);
}

static bool add_rank(rank_files *files, const text_list *paths, qc_type codes, problem *why) {
    const int rank = files->ranks++;
    const char *path = paths->items[rank];
    rank_files other;
    rank_files *found = rank ? &other : files;
    if (!safetensors_open(&files->files[rank], path, why)) return false;
    if (!read_rank(&files->files[rank], codes, found, why))
        return fail(why, "%s: %s", path, why->text);
    files->data[rank] = found->data[0];
    files->scales[rank] = found->scales[0];

    AUTO_FREE char *first = describe(files);
    AUTO_FREE char *this = describe(found);
    return strcmp(first, this) == 0 ||
           fail(why, "%s: it holds %s, but %s holds %s", path, this, *paths->items, first);
}

rank_files *rank_files_open(const text_list *paths, qc_type codes, problem *why) {
    if (paths->count < 1 || paths->count > QC_MAX_RANKS) {
        problem_set(why, "give one safetensors file for each of 1 to %d ranks, not %zu",
                    QC_MAX_RANKS, paths->count);
        return NULL;
    }
    rank_files *files = allocate(1, sizeof *files);
    for (size_t rank = 0; rank < paths->count; rank++) {
        if (add_rank(files, paths, codes, why)) continue;
        rank_files_close(files);
        return NULL;
    }
    return files;
}

void rank_files_close(rank_files *files) {
    for (int rank = 0; files && rank < files->ranks; rank++)
        safetensors_close(&files->files[rank]);
    free(files);
}
