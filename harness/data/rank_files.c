#include "data/rank_files.h"

#include <stdlib.h>

#include "data/scales.h"

enum { MAX_NAMES_SHOWN = 6 };

/* Lists the names of the file's tensors other than those in `but`, or returns NULL if there are
 * none. The caller frees the text. */
static char *list_names(const tensor_file *file, tensor_pair but) {
    char *names = NULL;
    size_t count = 0;
    FOR_EACH (t, file->tensors, file->count)
        if (t != but.x && t != but.scales && count++ < MAX_NAMES_SHOWN)
            text_append(&names, "%s'%.80s'", names ? ", " : "", t->name);
    if (count > MAX_NAMES_SHOWN) text_append(&names, " and %zu more", count - MAX_NAMES_SHOWN);
    return names;
}

static bool refuse_name(const tensor_file *file, const char *name, const char *flag, problem *why) {
    AUTO_FREE char *names = list_names(file, (tensor_pair){0});
    if (!names) return fail(why, "it holds no tensors");
    return fail(why, "it has no tensor named %.80s; %s takes one of %s", name, flag, names);
}

static bool find_pair(const tensor_file *file, const file_reading *how, tensor_pair *pair,
                      problem *why) {
    pair->scales = tensor_file_find(file, how->scales_tensor ? how->scales_tensor : "scales");
    if (how->scales_tensor && !pair->scales)
        return refuse_name(file, how->scales_tensor, "--scales-tensor", why);
    const char *name = how->tensor ? how->tensor : "x";
    pair->x = tensor_file_find(file, name);
    if (!how->tensor && file->count == 1) pair->x = file->tensors;
    if (!how->tensor && file->count == 2 && pair->scales)
        pair->x = &file->tensors[pair->scales == file->tensors];
    if (pair->x == pair->scales && !how->scales_tensor) pair->scales = NULL;
    return pair->x || refuse_name(file, name, "--tensor", why);
}

static bool refuse_dtype(const stored_tensor *x, problem *why) {
    text_list known = {0};
    for (qc_type type = QC_FP32; type <= QC_LAST_CODE_TYPE; type++)
        if (!text_list_has(&known, dtype_of(type))) text_list_add(&known, "%s", dtype_of(type));
    AUTO_FREE char *list = join_words((const char *const *)known.items);
    text_list_free(&known);
    return fail(why, "%.80s is %.20s, not one of F64, %s", x->name, x->dtype, list);
}

/* Finds the type of the input tensor, x. Several types may share a dtype, as int8 and int8r do. The
 * first in qc_type is then chosen, unless --format names another. */
static bool read_type(tensor_pair pair, const file_reading *how, qc_type *type, problem *why) {
    const stored_tensor *x = pair.x;
    if (has_dtype(x, "U16") || has_dtype(x, "I16")) {
        *type = QC_BF16;
        return how->bf16 || fail(why,
                                 "%.80s is 16-bit integers or void: if those are the bits of "
                                 "bf16, say so with --in bf16",
                                 x->name);
    }
    *type = how->keeps_fp64 && has_dtype(x, "F64") ? QC_FP64 : how->codes;
    /* A U8 tensor is raw bytes, so --format must say which codes it holds. An I8 tensor with mx
     * (power-of-two) scales counts as raw bytes too, since int8 codes never have such scales. */
    if (has_dtype(x, "U8") ||
        (*type && has_dtype(x, "I8") && pair.scales && scales_are_mx(pair.scales)))
        return *type || fail(why, "%.80s is U8: say which codes it holds with --format", x->name);
    if (*type && has_dtype(x, dtype_of(*type))) return true;
    *type = stored_type(x);
    if (!*type) return refuse_dtype(x, why);
    return qc_is_float(*type) || !how->codes ||
           fail(why, "%.80s is %s, but --format is %s, which is stored as %s", x->name, x->dtype,
                qc_type_names[how->codes], dtype_of(how->codes));
}

static bool match_scales(const tensor_file *file, const file_reading *how, qc_type type,
                         tensor_pair *pair, problem *why) {
    if (qc_is_code(type))
        return pair->scales ? check_scales_dtype(pair->scales, why)
                            : refuse_name(file, "scales", "for codes, --scales-tensor", why);
    if (how->scales_per)
        return fail(why, "--scales-per is for codes, but %.80s is %s", pair->x->name,
                    pair->x->dtype);
    /* The input is floats here. If the user named it with --tensor and gave no --scales-tensor,
     * ignore any tensor that happens to be named "scales". */
    if (how->tensor && !how->scales_tensor) pair->scales = NULL;
    return !pair->scales ||
           fail(why, "it has scales, but %.80s is %s and not codes", pair->x->name, pair->x->dtype);
}

static bool count_ranks(tensor_pair pair, int64_t dim, int *ranks, problem *why) {
    const tensor_shape *x = &pair.x->shape, *scales = pair.scales ? &pair.scales->shape : x;
    if (dim >= x->dimensions)
        return fail(why, "--rank-dim %lld: shape %s has no such dimension; the first is 0",
                    (long long)dim, show_shape(x).text);
    if (x->sizes[dim] < 1 || x->sizes[dim] > QC_MAX_RANKS)
        return fail(why, "--rank-dim %d: shape %s gives %zu ranks, not 1 to %d", (int)dim,
                    show_shape(x).text, x->sizes[dim], QC_MAX_RANKS);
    *ranks = (int)x->sizes[dim];
    return shape_elements(scales) == 1 ||
           (dim < scales->dimensions && scales->sizes[dim] == x->sizes[dim]) ||
           fail(why, "--rank-dim %d: scales of shape %s do not have the %d ranks there", (int)dim,
                show_shape(scales).text, *ranks);
}

/* Replaces `t` with its slice at `index` along dimension `dim`, and removes that dimension. */
static bool take_slice(tensor_file *file, stored_tensor *t, int dim, size_t index, problem *why) {
    size_t *sizes = t->shape.sizes, pieces = 1;
    const size_t slices = sizes[dim];
    for (int i = 0; i < dim; i++)
        pieces *= sizes[i];
    memmove(sizes + dim, sizes + dim + 1, (size_t)(--t->shape.dimensions - dim) * sizeof *sizes);
    if (!t->bytes) return true;
    if (t->bytes % (pieces * slices))
        return fail(why, "--rank-dim %d: two ranks would share a byte", dim);

    t->bytes /= slices;
    const size_t piece_bytes = t->bytes / pieces;
    t->data += index * piece_bytes;
    if (pieces == 1) return true;
    uint8_t *copy = tensor_file_buffer(file, t->bytes, why);
    for (size_t i = 0; copy && i < pieces; i++)
        memcpy(copy + i * piece_bytes, t->data + i * slices * piece_bytes, piece_bytes);
    t->data = copy;
    return copy != NULL;
}

/* Fails if the codes are rotated, as int8r is, and their group size is in doubt. Such codes had a
 * Hadamard transform applied to each group, which can be undone only with the same group size. For
 * other codes, repeating a scale over smaller groups changes nothing. */
static bool rotation_is_known(qc_type codes, const scale_layout *layout, const file_reading *how,
                              problem *why) {
    if (!qc_types[codes].is_rotated) return true;
    if (!layout->group || (layout->repeats && how->group && how->group != layout->group))
        return fail(why,
                    "%s codes must be in groups of consecutive elements with one scale each, "
                    "and only the tensor's last group may be short",
                    qc_type_names[codes]);
    return !layout->repeats || how->group ||
           fail(why,
                "the scales do not show in what groups the %s codes were rotated: give --group",
                qc_type_names[codes]);
}

static bool read_codes(rank_files *files, tensor_file *file, const stored_tensor *scales,
                       const file_reading *how, problem *why) {
    const qc_type codes = files->type;
    scale_layout layout;
    if (!find_scale_layout(&files->shape, scales, how->scales_per, how->group, &layout, why))
        return false;
    const qc_format format = {
        .codes = codes, .scale = layout.scale, .group_elements = layout.group};
    const char *fault = qc_format_fault(format);
    if (fault)
        return fail(why, "%s codes with %s scales: %s", qc_type_names[codes], scales->dtype, fault);
    if (!rotation_is_known(codes, &layout, how, why)) return false;
    files->stored = format;
    files->stored.group_elements = layout.is_wanted_group ? how->group : layout.group;
    files->scale_columns = shape_columns(&layout.tiles.tile);

    const int rank = files->ranks;
    if (layout.group) {
        files->format = format;
        files->scales[rank] = scales_by_group(file, scales, &layout, files->elements, why);
        return files->scales[rank] != NULL;
    }
    files->type = QC_FP32;
    files->data[rank] = dequantized(file, codes, files->data[rank], scales, &layout, why);
    return files->data[rank] != NULL;
}

static bool add_rank(rank_files *files, tensor_file *file, tensor_pair pair, qc_type type,
                     const file_reading *how, problem *why) {
    stored_tensor x = *pair.x, scales = pair.scales ? *pair.scales : (stored_tensor){0};
    if (how->rank_dim >= 0) {
        const int dim = (int)how->rank_dim;
        const size_t rank = (size_t)files->ranks;
        const bool own_scales = pair.scales && shape_elements(&scales.shape) != 1;
        if (!take_slice(file, &x, dim, rank, why) ||
            (own_scales && !take_slice(file, &scales, dim, rank, why)))
            return false;
    }
    if ((type != QC_FP64 && !tensor_file_narrow(file, &x, why)) ||
        (pair.scales && !tensor_file_narrow(file, &scales, why)))
        return false;
    files->type = type;
    files->shape = x.shape;
    if (qc_is_nibble(type) && !has_dtype(&x, dtype_of(type))) {
        if (!x.shape.dimensions) files->shape.dimensions = 1;
        files->shape.sizes[files->shape.dimensions - 1] = 2 * shape_columns(&x.shape);
    }
    files->elements = shape_elements(&files->shape);
    files->format = files->stored = (qc_format){0};
    files->data[files->ranks] = x.data;
    if (pair.scales && !read_codes(files, file, &scales, how, why)) return false;
    files->ranks++;
    return true;
}

bool rank_files_add(rank_files *files, tensor_file *file, const file_reading *how, problem *why) {
    tensor_pair pair;
    qc_type type;
    int ranks = 1;
    if (!find_pair(file, how, &pair, why) || !read_type(pair, how, &type, why) ||
        !match_scales(file, how, type, &pair, why) ||
        (how->rank_dim >= 0 && !count_ranks(pair, how->rank_dim, &ranks, why)))
        return false;
    for (int i = 0; i < ranks; i++)
        if (!add_rank(files, file, pair, type, how, why)) return false;
    if (!files->unused) files->unused = list_names(file, pair);
    return stands_alone(file, pair, files->scale_columns, why);
}

/* Describes a rank's type, shape and format. All ranks must have the same description. */
static char *describe(const rank_files *rank) {
    const shape_text shape = show_shape(&rank->shape);
    if (!rank->stored.codes) return text_printf("%s %s", qc_type_names[rank->type], shape.text);
    const char *codes = qc_encodings[qc_format_encoding(rank->stored)].name;
    if (qc_is_float(rank->type))
        return text_printf("%s %s with scales that fit no group", codes, shape.text);
    return text_printf("%s %s in groups of %u", codes, shape.text, rank->format.group_elements);
}

static bool read_files(rank_files *files, const text_list *paths, const file_reading *how,
                       problem *why) {
    if (paths->count < 1 || paths->count > QC_MAX_RANKS)
        return fail(why, "give one safetensors or .npy file for each of 1 to %d ranks, not %zu",
                    QC_MAX_RANKS, paths->count);
    if (how->rank_dim >= 0 && paths->count > 1)
        return fail(why, "--rank-dim takes one file that holds all ranks, not %zu", paths->count);
    const char *in_order[QC_MAX_RANKS + 1] = {0};
    memcpy((void *)in_order, (const void *)paths->items, paths->count * sizeof *in_order);
    AUTO_FREE char *moved = put_in_rank_order(in_order, paths->count) ? join_words(in_order) : NULL;
    if (moved)
        say("the files are sorted as text, as by a shell, so the ranks follow their numbers: %s",
            moved);

    AUTO_FREE char *first = NULL;
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = in_order[i];
        if (!tensor_file_open(&files->files[i], path, why)) return false;
        if (!rank_files_add(files, &files->files[i], how, why))
            return fail(why, "%s: %s", path, why->text);
        if (!first) first = describe(files);
        AUTO_FREE char *this = describe(files);
        if (strcmp(first, this) != 0)
            return fail(why, "%s: it holds %s, but %s holds %s", path, this, *in_order, first);
    }
    return true;
}

file_reading file_reading_of(const request *asked, const bench_case *cases, size_t count) {
    file_reading how = {.tensor = asked->tensor,
                        .scales_tensor = asked->scales_tensor,
                        .scales_per = asked->scales_per,
                        .rank_dim = asked->rank_dim};
    unsigned codes = 0, groups = 0; /* bit masks of the code types and group sizes in the cases */
    FOR_EACH (c, cases, count) {
        how.bf16 |= c->in == QC_BF16 && request_has_axis(asked, AXIS_IN);
        if (!c->format.codes) continue;
        codes |= 1U << c->format.codes;
        groups |= c->format.group_elements;
    }
    if (request_has_axis(asked, AXIS_FORMAT) && __builtin_popcount(codes) == 1)
        how.codes = (qc_type)__builtin_ctz(codes);
    if (request_has_axis(asked, AXIS_GROUP) && __builtin_popcount(groups) == 1) how.group = groups;
    return how;
}

rank_files *rank_files_open(const text_list *paths, const file_reading *how, problem *why) {
    rank_files *files = allocate(1, sizeof *files);
    if (!read_files(files, paths, how, why)) {
        rank_files_close(files);
        return NULL;
    }
    if (files->unused) say("these tensors are not used: %s", files->unused);
    if (paths->count == 1 && how->rank_dim < 0)
        say("one file is one rank, of shape %s; if it holds all ranks, give --rank-dim",
            show_shape(&files->shape).text);
    return files;
}

bool rank_files_have_rows(const rank_files *files, const bench_case *c) {
    return files->shape.dimensions > 1 && c->columns == shape_columns(&files->shape) &&
           c->elements <= files->elements;
}

bool rank_files_can_end_at(const rank_files *files, size_t elements, problem *why) {
    const uint32_t group = files->format.group_elements;
    return !qc_types[files->type].is_rotated || elements >= files->elements ||
           elements % group == 0 ||
           fail(why, "%s codes can be cut only between their groups of %u, not after %zu elements",
                qc_type_names[files->type], group, elements);
}

void rank_files_close(rank_files *files) {
    if (!files) return;
    for (size_t i = 0; i < COUNT_OF(files->files); i++)
        tensor_file_close(&files->files[i]);
    free(files->unused);
    free(files);
}
