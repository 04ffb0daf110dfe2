#include "data/shape.h"

#include <stdio.h>
#include <string.h>

size_t shape_columns(const tensor_shape *shape) {
    return shape->dimensions ? shape->sizes[shape->dimensions - 1] : 1;
}

size_t shape_rows(const tensor_shape *shape) {
    size_t rows = 1;
    for (int i = 0; i + 1 < shape->dimensions; i++)
        rows *= shape->sizes[i];
    return rows;
}

size_t shape_elements(const tensor_shape *shape) {
    return shape_rows(shape) * shape_columns(shape);
}

bool shape_equals(const tensor_shape *a, const tensor_shape *b) {
    return a->dimensions == b->dimensions &&
           memcmp(a->sizes, b->sizes, a->dimensions * sizeof a->sizes[0]) == 0;
}

bool shape_is_in_range(const tensor_shape *shape, problem *why) {
    /* Count a size of zero as one. Otherwise the product would be zero, and would hide other sizes
     * whose product overflows in shape_rows(). */
    uint64_t product = 1;
    for (int i = 0; i < shape->dimensions; i++) {
        const size_t size = shape->sizes[i] ? shape->sizes[i] : 1;
        if (size > (UINT64_C(1) << 48) / product)
            return fail(why, "its shape %s is past the limit of 2^48 elements",
                        show_shape(shape).text);
        product *= size;
    }
    return true;
}

shape_text show_shape(const tensor_shape *shape) {
    shape_text shown = {"("};
    size_t length = 1;
    for (int i = 0; i < shape->dimensions; i++)
        length += snprintf(shown.text + length, sizeof shown.text - length, "%s%zu", i ? ", " : "",
                           shape->sizes[i]);
    shown.text[length] = ')';
    return shown;
}
