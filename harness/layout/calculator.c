#include "layout/calculator.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "layout/explain.h"
#include "layout/notation.h"

typedef struct operands {
    qc_layout a, b, tensor;
    uint64_t number;
    bool by_mode, has_tensor;
    qc_layout_operation *combine;
} operands;

static bool print_number(uint64_t number) {
    printf("%" PRIu64 "\n", number);
    return true;
}

static bool print_layout(const qc_layout *layout) {
    puts(qc_layout_print(layout).text);
    return true;
}

static bool size(const operands *in, qc_layout_error *error) {
    (void)error;
    return print_number(qc_layout_size(&in->a));
}

static bool cosize(const operands *in, qc_layout_error *error) {
    (void)error;
    return print_number(qc_layout_cosize(&in->a));
}

static bool coalesce(const operands *in, qc_layout_error *error) {
    (void)error;
    qc_layout result;
    qc_layout_coalesce(&in->a, &result);
    return print_layout(&result);
}

static bool right_inverse(const operands *in, qc_layout_error *error) {
    (void)error;
    qc_layout result;
    qc_layout_right_inverse(&in->a, &result);
    return print_layout(&result);
}

static bool show(const operands *in, qc_layout_error *error) {
    return layout_show(&in->a, error);
}

static bool eval(const operands *in, qc_layout_error *error) {
    if (in->number < qc_layout_size(&in->a))
        return print_number(qc_layout_eval(&in->a, in->number));
    return qc_layout_fail(error, "index %" PRIu64 " is not below the size, %" PRIu64, in->number,
                          qc_layout_size(&in->a));
}

static bool flat_coord(const operands *in, qc_layout_error *error) {
    qc_coordinate coordinate;
    if (!qc_layout_flat_coord(&in->a, in->number, &coordinate, error)) return false;
    if (!in->a.leaves[0].opens) return print_number(coordinate.at[0]);
    print_coordinate(&coordinate);
    putchar('\n');
    return true;
}

static bool complement(const operands *in, qc_layout_error *error) {
    qc_layout result;
    return qc_layout_complement(&in->a, in->number, &result, error) && print_layout(&result);
}

static bool get_slice(const operands *in, qc_layout_error *error) {
    return layout_explain_slice(&in->a, in->number, in->has_tensor ? &in->tensor : NULL, error);
}

static bool combine(const operands *in, qc_layout_error *error) {
    qc_layout result;
    return (in->by_mode ? qc_layout_by_mode(in->combine, &in->a, &in->b, &result, error)
                        : in->combine(&in->a, &in->b, &result, error)) &&
           print_layout(&result);
}

/* Without a tiler, a logical divide already has the zipped form. */
static bool zipped_divide(const operands *in, qc_layout_error *error) {
    if (!in->by_mode) return combine(in, error);
    qc_layout result;
    return qc_layout_zipped_divide(&in->a, &in->b, &result, error) && print_layout(&result);
}

typedef enum argument_kind { NOTHING, NUMBER, LAYOUT, LAYOUT_OR_TILER } argument_kind;

typedef struct operation {
    const char *name;
    argument_kind argument; /* after the first layout */
    bool (*print)(const operands *in, qc_layout_error *error);
    qc_layout_operation *combine;
} operation;

static const operation operations[] = {
    {"size", NOTHING, size, NULL},
    {"cosize", NOTHING, cosize, NULL},
    {"coalesce", NOTHING, coalesce, NULL},
    {"right_inverse", NOTHING, right_inverse, NULL},
    {"show", NOTHING, show, NULL},
    {"eval", NUMBER, eval, NULL},
    {"flat_coord", NUMBER, flat_coord, NULL},
    {"complement", NUMBER, complement, NULL},
    {"get_slice", NUMBER, get_slice, NULL},
    {"logical_product", LAYOUT, combine, qc_layout_logical_product},
    {"tiled_product", LAYOUT, combine, qc_layout_tiled_product},
    {"composition", LAYOUT_OR_TILER, combine, qc_layout_composition},
    {"logical_divide", LAYOUT_OR_TILER, combine, qc_layout_logical_divide},
    {"zipped_divide", LAYOUT_OR_TILER, zipped_divide, qc_layout_logical_divide},
};

static bool read_layout(const char *text, bool is_tiler, qc_layout *layout, problem *why) {
    enum { BEFORE = 60, SHOWN = 90 };
    qc_layout_error error;
    if ((is_tiler ? qc_layout_parse_tiler : qc_layout_parse)(text, layout, &error)) return true;
    if (!error.column) return fail(why, "%.*s: %s", SHOWN, text, error.text);
    const size_t skipped = error.column > BEFORE ? error.column - BEFORE : 0;
    return fail(why, "column %zu: %s\n  %.*s\n  %*s", error.column, error.text, SHOWN,
                text + skipped, (int)(error.column - skipped), "^");
}

static bool read_number(const char *text, uint64_t *number, problem *why) {
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || strchr(text, '-'))
        return fail(why, "'%.90s' is not a whole number from 0", text);
    return !errno || fail(why, "%.90s overflows 64 bits", text);
}

static bool read_operands(const operation *op, char *const *words, size_t count, const char *tensor,
                          operands *in, problem *why) {
    /* Tables of cases put a dash where there is no argument. */
    const char *argument = count > 2 && strcmp(words[2], "-") != 0 ? words[2] : NULL;
    if (count < 2 || count > 3 || !argument != (op->argument == NOTHING))
        return fail(why, "it takes %s",
                    op->argument == NOTHING  ? "a layout"
                    : op->argument == NUMBER ? "a layout and a number"
                                             : "two layouts");
    if (tensor && op->print != get_slice) return fail(why, "--tensor is only for get_slice");
    if (tensor && !read_layout(tensor, false, &in->tensor, why))
        return fail(why, "--tensor: %s", why->text);
    if (!read_layout(words[1], false, &in->a, why)) return false;
    if (!argument) return true;
    if (op->argument == NUMBER) return read_number(argument, &in->number, why);
    in->by_mode = op->argument == LAYOUT_OR_TILER && argument[strspn(argument, " \t")] == '<';
    return read_layout(argument, in->by_mode, &in->b, why);
}

bool layout_calculate(char *const *words, size_t count, const char *tensor, problem *why) {
    const char *names[COUNT_OF(operations) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        names[i] = operations[i].name;
    const int which = word_index(names, words[0]);
    if (which < 0) {
        unknown_word(why, "operation", words[0], names);
        return false;
    }
    const operation *op = &operations[which];
    operands in = {.has_tensor = tensor, .combine = op->combine};
    qc_layout_error error;
    if (!read_operands(op, words, count, tensor, &in, why))
        return fail(why, "%s: %s", op->name, why->text);
    return op->print(&in, &error) || fail(why, "%s: %s", op->name, error.text);
}
