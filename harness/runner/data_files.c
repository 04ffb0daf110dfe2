/* Opens the --data files, sets axes such as the shape and the ranks to match them, and checks
 * whether a case can take its input from them. */
#include "runner/leader.h"

#include <stdlib.h>

#include "data/inputs.h"

/* Says whether --shape selects the first rows of the files' tensors. Every case that reads data
 * must have a shape. At least one of those shapes must fit the files, with the same number of
 * columns and no more rows. */
static bool asks_for_rows(const request *asked, const rank_files *files, const case_list *list) {
    bool some_fit = false;
    FOR_EACH (c, list->cases, list->count) {
        if (case_has_data(c) && !c->columns) return false;
        some_fit |= rank_files_have_rows(files, c);
    }
    return some_fit && request_has_axis(asked, AXIS_SHAPE);
}

/* Sets an axis to its value in `like`. A value that the user gave is replaced only if `always`. */
static bool set_axis(request *asked, const bench_case *like, axis which, bool always,
                     problem *why) {
    if (!always && request_has_axis(asked, which)) return true;
    AUTO_FREE char *text = case_axis_text(like, which);
    return request_set_axis(asked, which, text, why) || fail(why, "--data: %s", why->text);
}

/* Says whether the kernels use smaller groups than the files do, so that each stored scale is
 * repeated. In that case the user's --group describes the files, and set_axes() replaces it with
 * the kernels' group size. */
static bool is_regrouped(const rank_files *files) {
    return files->stored.group_elements != files->format.group_elements;
}

static bool set_axes(request *asked, const rank_files *files, bool keeps_shapes, problem *why) {
    const bool floats = qc_is_float(files->type);
    const bool has_shape = files->shape.dimensions > 1 && files->elements;
    const bench_case like = {
        .in = floats ? files->type : QC_TYPE_NONE,
        .format = floats ? files->stored : files->format,
        .elements = files->elements,
        .columns = has_shape ? shape_columns(&files->shape) : 0,
        .ranks = files->ranks,
        .values = VALUES_FILES,
    };
    const bool done =
        set_axis(asked, &like, AXIS_VALUES, true, why) &&
        set_axis(asked, &like, has_shape ? AXIS_SHAPE : AXIS_ELEMENTS, !keeps_shapes, why) &&
        set_axis(asked, &like, AXIS_RANKS, false, why) &&
        set_axis(asked, &like, AXIS_IN, false, why);
    if (!done || !files->stored.codes) return done;
    return set_axis(asked, &like, AXIS_FORMAT, false, why) &&
           set_axis(asked, &like, AXIS_SCALE, false, why) &&
           (floats || set_axis(asked, &like, AXIS_GROUP, is_regrouped(files), why));
}

static void find_overflows(rank_files *files, const case_list *list) {
    for (qc_type type = QC_FP16; qc_is_float(type); type++) {
        bool converts = false;
        for (size_t i = 0; i < list->count; i++)
            converts |= list->cases[i].in == type && type != files->type;
        if (converts) files->overflows_at[type] = first_overflow(files, type);
    }
}

static void say_how_codes_are_timed(const rank_files *files) {
    if (!files->stored.codes) return;
    if (qc_is_float(files->type))
        say("the scales of --data change within a group of %d, which no kernel takes, so the input "
            "is its values in fp32",
            QC_MIN_GROUP);
    else if (is_regrouped(files))
        say("the rows of --data end in a short group, so its scales are repeated for groups of %u",
            files->format.group_elements);
}

bool open_data_files(runner *r, problem *why) {
    request *asked = r->asked;
    if (!asked->data.count)
        return !(asked->tensor || asked->scales_tensor || asked->scales_per ||
                 asked->rank_dim >= 0) ||
               fail(why, "--tensor, --scales-tensor, --scales-per and --rank-dim need --data");
    case_list list;
    if (!request_expand(asked, (host_view){.host = r->host}, &list, why)) return false;
    const file_reading how = file_reading_of(asked, list.cases, list.count);
    r->files = rank_files_open(&asked->data, &how, why);
    const bool keeps_shapes = r->files && asks_for_rows(asked, r->files, &list);
    if (r->files && request_has_axis(asked, AXIS_IN)) find_overflows(r->files, &list);
    free(list.cases);
    if (!r->files) return false;

    say_how_codes_are_timed(r->files);
    if (request_has_axis(asked, AXIS_VALUES))
        say("--data decides the values, in place of those asked for");
    if (!keeps_shapes &&
        (request_has_axis(asked, AXIS_ELEMENTS) || request_has_axis(asked, AXIS_SHAPE)))
        say("--data decides the shape, %s, in place of those asked for; --shape can only take its "
            "first rows",
            show_shape(&r->files->shape).text);
    return set_axes(asked, r->files, keeps_shapes, why);
}

bool data_files_fit(const rank_files *files, const bench_case *c, problem *why) {
    if (!files) return fail(why, "values 'files' needs --data");
    const operands o = operands_of(c);
    if (o.sources > files->ranks)
        return fail(why, "--data holds the input of only %d ranks", files->ranks);
    if (c->columns && !rank_files_have_rows(files, c))
        return fail(why, "the shape is not the first rows of --data, which is %s",
                    show_shape(&files->shape).text);
    if (o.elements > files->elements)
        return fail(why, "the --data files hold only %zu elements", files->elements);
    if (!rank_files_can_end_at(files, o.elements, why)) return false;
    const size_t overflow = is_quantized(o.input) ? 0 : files->overflows_at[o.input];
    if (overflow && overflow <= o.elements)
        return fail(why, "element %zu of --data is too large for %s", overflow - 1,
                    qc_encodings[o.input].name);
    if (qc_is_float(files->type) || !is_quantized(o.input)) return true;

    const qc_encoding stored = qc_format_encoding(files->format);
    const uint32_t group = qc_format_group(files->format);
    return (o.input == stored && o.group == group) ||
           fail(why, "the --data files hold %s codes in groups of %u", qc_encodings[stored].name,
                group);
}
