/* qcoll layout: the layout algebra as a calculator. */
#include "layout/explain.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "layout/notation.h"
#include "options/request.h"

/* In the order of what they take: nothing, a number, a layout, a layout or a tiler. */
typedef enum operation {
    SIZE,
    COSIZE,
    COALESCE,
    RIGHT_INVERSE,
    SHOW,
    EVAL,
    FLAT_COORD,
    COMPLEMENT,
    GET_SLICE,
    LOGICAL_PRODUCT,
    TILED_PRODUCT,
    COMPOSITION,
    LOGICAL_DIVIDE,
    ZIPPED_DIVIDE,
} operation;

static const char *const names[] = {
    "size",          "cosize",      "coalesce",       "right_inverse", "show",
    "eval",          "flat_coord",  "complement",     "get_slice",     "logical_product",
    "tiled_product", "composition", "logical_divide", "zipped_divide", NULL,
};

typedef struct operands {
    qc_layout a, b, tensor;
    uint64_t number;
    bool by_mode;
} operands;

static struct layout_settings { const char *tensor; } settings;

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

static bool read_operands(operation which, const text_list *words, operands *in, problem *why) {
    const char *argument = words->count > 2 ? words->items[2] : NULL;
    const char *wanted = which < EVAL              ? "a layout"
                         : which < LOGICAL_PRODUCT ? "a layout and a number"
                                                   : "two layouts";
    /* Tables of cases put a dash where there is no argument. */
    const bool has_argument = argument && strcmp(argument, "-") != 0;
    if (words->count < 2 || words->count > 3 || has_argument != (which >= EVAL))
        return fail(why, "it takes %s", wanted);
    if (settings.tensor && which != GET_SLICE) return fail(why, "--tensor is only for get_slice");
    if (settings.tensor && !read_layout(settings.tensor, false, &in->tensor, why))
        return fail(why, "--tensor: %s", why->text);
    if (!read_layout(words->items[1], false, &in->a, why)) return false;
    if (!has_argument) return true;
    if (which < LOGICAL_PRODUCT) return read_number(argument, &in->number, why);
    in->by_mode = which >= COMPOSITION && argument[strspn(argument, " \t")] == '<';
    return read_layout(argument, in->by_mode, &in->b, why);
}

static bool apply(qc_layout_operation *function, const operands *in, qc_layout *result,
                  qc_layout_error *error) {
    return in->by_mode ? qc_layout_by_mode(function, &in->a, &in->b, result, error)
                       : function(&in->a, &in->b, result, error);
}

static bool compute(operation which, const operands *in, qc_layout *result,
                    qc_layout_error *error) {
    switch (which) {
    case COALESCE: qc_layout_coalesce(&in->a, result); return true;
    case RIGHT_INVERSE: qc_layout_right_inverse(&in->a, result); return true;
    case COMPLEMENT: return qc_layout_complement(&in->a, in->number, result, error);
    case LOGICAL_PRODUCT: return apply(qc_layout_logical_product, in, result, error);
    case TILED_PRODUCT: return apply(qc_layout_tiled_product, in, result, error);
    case COMPOSITION: return apply(qc_layout_composition, in, result, error);
    case ZIPPED_DIVIDE:
        if (in->by_mode) return qc_layout_zipped_divide(&in->a, &in->b, result, error);
        /* fall through */
    default: return apply(qc_layout_logical_divide, in, result, error);
    }
}

static bool print_number(uint64_t number) {
    printf("%" PRIu64 "\n", number);
    return true;
}

static bool print_flat_coord(const operands *in, qc_layout_error *error) {
    qc_coordinate coordinate;
    if (!qc_layout_flat_coord(&in->a, in->number, &coordinate, error)) return false;
    if (!in->a.leaves[0].opens) return print_number(coordinate.at[0]);
    print_coordinate(&coordinate);
    putchar('\n');
    return true;
}

static bool print_result(operation which, const operands *in, qc_layout_error *error) {
    const uint64_t size = qc_layout_size(&in->a);
    qc_layout result;
    switch (which) {
    case SIZE: return print_number(size);
    case COSIZE: return print_number(qc_layout_cosize(&in->a));
    case EVAL:
        if (in->number < size) return print_number(qc_layout_eval(&in->a, in->number));
        return qc_layout_fail(error, "index %" PRIu64 " is not below the size, %" PRIu64,
                              in->number, size);
    case FLAT_COORD: return print_flat_coord(in, error);
    case SHOW: return layout_show(&in->a, error);
    case GET_SLICE:
        return layout_explain_slice(&in->a, in->number, settings.tensor ? &in->tensor : NULL,
                                    error);
    default:
        if (!compute(which, in, &result, error)) return false;
        puts(qc_layout_print(&result).text);
        return true;
    }
}

static int run(request *asked) {
    problem why;
    if (!asked->operands.count) {
        say("name an operation and a layout, as in: qcoll layout show '(2,4):(4,1)'");
        return EXIT_USAGE;
    }
    const int which = word_index(names, asked->operands.items[0]);
    if (which < 0) {
        unknown_word(&why, "operation", asked->operands.items[0], names);
        return refuse(&why);
    }
    operands in = {0};
    qc_layout_error error;
    const bool read = read_operands((operation)which, &asked->operands, &in, &why);
    if (read && print_result((operation)which, &in, &error)) return EXIT_FINE;
    say("%s: %s", names[which], read ? error.text : why.text);
    return EXIT_USAGE;
}

static const option options[] = {
    {.name = "tensor",
     .kind = OPTION_TEXT,
     .offset = offsetof(struct layout_settings, tensor),
     .value_name = "LAYOUT",
     .help = "For get_slice: the tensor whose part to work out"},
    {0},
};

const command layout_command = {
    .name = "layout",
    .operands = "OPERATION LAYOUT [ARGUMENT]",
    .summary = "Compute with shape:stride layouts, draw one, or explain a worker's part",
    .details = "Operations, by their argument:\n"
               "  none      size, cosize, coalesce, right_inverse, show\n"
               "  a number  eval, flat_coord, complement, get_slice\n"
               "  a layout  logical_product, tiled_product\n"
               "  a layout, or <B0,B1> to go mode by mode\n"
               "            composition, logical_divide, zipped_divide\n"
               "\n"
               "Examples:\n"
               "  qcoll layout show '(2,(3,4)):(1,(2,6))'\n"
               "  qcoll layout zipped_divide '(4,8):(1,4)' '<2:1,4:1>'\n"
               "  qcoll layout get_slice '(2,4):(4,1)' 6 --tensor '(4,8):(8,1)'\n",
    .options = options,
    .settings = &settings,
    .run = run,
};
