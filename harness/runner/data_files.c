/* --data: which axes the files decide, and which cases they can feed. */
#include "runner/leader.h"

#include <stdlib.h>

/* What the user says that U8 tensors hold: the format, if the cases have exactly one. */
static bool find_asked_codes(const request *asked, qc_type *codes, problem *why) {
    *codes = QC_TYPE_NONE;
    if (!request_has_axis(asked, AXIS_FORMAT)) return true;
    case_list list;
    if (!request_expand(asked, NULL, NULL, &list, why)) return false;
    unsigned seen = 0;
    for (size_t i = 0; i < list.count; i++)
        if (list.cases[i].format.codes) seen |= 1U << list.cases[i].format.codes;
    if (__builtin_popcount(seen) == 1) *codes = (qc_type)__builtin_ctz(seen);
    free(list.cases);
    return true;
}

/* Sets an axis to its value in `like`. Unless `always`, what the user asked for stays. */
static bool set_axis(request *asked, const bench_case *like, axis which, bool always,
                     problem *why) {
    if (!always && request_has_axis(asked, which)) return true;
    AUTO_FREE char *text = case_axis_text(like, which);
    return request_set_axis(asked, which, text, why) || fail(why, "--data: %s", why->text);
}

static bool set_axes(request *asked, const rank_files *files, problem *why) {
    const bool floats = qc_is_float(files->type);
    const bool has_shape = files->shape.dimensions > 1 && files->elements;
    const bench_case like = {
        .in = floats ? files->type : QC_TYPE_NONE,
        .format = files->format,
        .elements = files->elements,
        .columns = has_shape ? shape_columns(&files->shape) : 0,
        .ranks = files->ranks,
        .values = VALUES_FILES,
    };
    const bool done = set_axis(asked, &like, AXIS_VALUES, true, why) &&
                      set_axis(asked, &like, has_shape ? AXIS_SHAPE : AXIS_ELEMENTS, true, why) &&
                      set_axis(asked, &like, AXIS_RANKS, false, why) &&
                      set_axis(asked, &like, AXIS_IN, false, why);
    if (!done || floats) return done;
    return set_axis(asked, &like, AXIS_FORMAT, false, why) &&
           set_axis(asked, &like, AXIS_SCALE, false, why) &&
           set_axis(asked, &like, AXIS_GROUP, false, why);
}

bool open_data_files(runner *r, problem *why) {
    request *asked = r->asked;
    if (!asked->data.count) return true;
    qc_type codes;
    if (!find_asked_codes(asked, &codes, why)) return false;
    r->files = rank_files_open(&asked->data, codes, why);
    if (!r->files) return false;
    if (request_has_axis(asked, AXIS_ELEMENTS) || request_has_axis(asked, AXIS_SHAPE) ||
        request_has_axis(asked, AXIS_VALUES))
        say("--data decides the shape and the values, in place of those asked for");
    return set_axes(asked, r->files, why);
}

bool data_files_fit(const rank_files *files, const bench_case *c, problem *why) {
    if (!files) return fail(why, "values 'files' needs --data");
    const operands o = operands_of(c);
    if (o.sources > files->ranks)
        return fail(why, "--data names %d files, and each rank needs one", files->ranks);
    if (o.elements > files->elements)
        return fail(why, "the --data files hold only %zu elements", files->elements);
    if (qc_is_float(files->type) || !is_quantized(o.input)) return true;

    const qc_encoding stored = qc_format_encoding(files->format);
    const uint32_t group = qc_format_group(files->format);
    return (o.input == stored && o.group == group) ||
           fail(why, "the --data files hold %s codes in groups of %u", qc_encodings[stored].name,
                group);
}
