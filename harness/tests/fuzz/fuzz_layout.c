/* Two lines: a layout, and a layout or tiler to combine it with. */
#include "fuzz.h"
#include "machine/layout/algebra.h"
#include "machine/layout/notation.h"

static problem why;

enum { POINTS = 17 };

static uint64_t sample_index(const qc_layout *layout, int point) {
    const uint64_t size = qc_layout_size(layout);
    return point % 2 ? (uint64_t)point / 2 % size : (size - 1) / (point / 2 + 1);
}

static void check_alone(const qc_layout *a) {
    qc_layout read, flat, inverse, rest;
    const qc_layout_text printed = qc_layout_print(a);
    require(qc_layout_parse(printed.text, &read, &why));
    require(strcmp(printed.text, qc_layout_print(&read).text) == 0);

    qc_layout_coalesce(a, &flat);
    qc_layout_right_inverse(a, &inverse);
    for (int point = 0; point < POINTS; point++) {
        const uint64_t i = sample_index(a, point), offset = sample_index(&inverse, point);
        require(qc_layout_eval(&flat, i) == qc_layout_eval(a, i));
        require(qc_layout_eval(a, qc_layout_eval(&inverse, offset)) == offset);
    }
    if (qc_layout_complement(a, qc_layout_cosize(a), &rest, &why))
        require(qc_layout_check(&rest, &why));
}

static void check_composition(const qc_layout *a, const qc_layout *b) {
    qc_layout result;
    if (!qc_layout_composition(a, b, &result, &why)) return;
    for (int point = 0; point < POINTS; point++) {
        const uint64_t i = sample_index(b, point), inner = qc_layout_eval(b, i);
        if (inner < qc_layout_size(a))
            require(qc_layout_eval(&result, i) == qc_layout_eval(a, inner));
    }
}

static void check_pair(const qc_layout *a, const qc_layout *b) {
    qc_layout_operation *const operations[] = {qc_layout_composition, qc_layout_logical_divide,
                                               qc_layout_logical_product, qc_layout_tiled_product,
                                               qc_layout_zipped_divide};
    qc_layout result;
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (operations[i](a, b, &result, &why)) require(qc_layout_check(&result, &why));
        if (qc_layout_by_mode(operations[i], a, b, &result, &why))
            require(qc_layout_check(&result, &why));
    }
    check_composition(a, b);
    qc_slice slice;
    if (qc_layout_get_slice(b, qc_layout_cosize(b) - 1, a, &slice, &why))
        require(qc_layout_check(&slice.part, &why));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    char *text = input_text(data, bytes), *second = text;
    const char *first = strsep(&second, "\n");
    qc_layout a, b;
    why.text[0] = 0;
    if (qc_layout_parse(first, &a, &why)) {
        check_alone(&a);
        if (second &&
            (qc_layout_parse(second, &b, &why) || qc_layout_parse_argument(second, true, &b, &why)))
            check_pair(&a, &b);
    } else {
        require(why.text[0]);
    }
    free(text);
    return 0;
}
