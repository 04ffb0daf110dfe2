/* `qcoll layout` computes with CuTe-style layouts, such as (2,4):(4,1), and prints the result. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "cases/options/request.h"
#include "machine/layout/algebra.h"
#include "machine/layout/notation.h"

typedef struct operands {
    qc_layout a, b, tensor;
    uint64_t number;
    bool by_mode, has_tensor;
    qc_layout_operation *combine;
    problem *why;
} operands;

/* ---- Operations that draw or explain a layout. They print nothing if they fail. ---- */

enum { MAX_CELLS = 65536, LISTED_ELEMENTS = 16 };

static int digits(uint64_t number) {
    return snprintf(NULL, 0, "%" PRIu64, number);
}

static void print_rule(int margin, int width, uint64_t columns) {
    printf("%*s +", margin, "");
    for (; columns; columns--)
        printf("%.*s+", width + 2, "----------------------");
    putchar('\n');
}

static bool show(const operands *in) {
    const qc_layout *layout = &in->a;
    const uint64_t size = qc_layout_size(layout);
    if (size > MAX_CELLS)
        return fail(in->why, "%" PRIu64 " cells are past the limit of %d", size, MAX_CELLS);
    qc_layout first;
    qc_layout_mode(layout, 0, &first);
    const uint64_t rows = qc_layout_modes(layout) > 1 ? qc_layout_size(&first) : 1;
    const uint64_t columns = size / rows, cosize = qc_layout_cosize(layout);
    const int margin = digits(rows - 1), width = digits((cosize > columns ? cosize : columns) - 1);

    printf("%s\n%*s", qc_layout_print(layout).text, margin, "");
    for (uint64_t column = 0; column < columns; column++)
        printf("   %*" PRIu64, width, column);
    putchar('\n');
    print_rule(margin, width, columns);
    for (uint64_t row = 0; row < rows; row++) {
        printf("%*" PRIu64 " |", margin, row);
        for (uint64_t column = 0; column < columns; column++)
            printf(" %*" PRIu64 " |", width, qc_layout_eval(layout, row + column * rows));
        putchar('\n');
        print_rule(margin, width, columns);
    }
    return true;
}

static void print_coordinate(const qc_coordinate *coordinate) {
    for (int i = 0; i < coordinate->modes; i++)
        printf("%c%" PRIu64, i ? ',' : '(', coordinate->at[i]);
    putchar(')');
}

static void explain_mode(const qc_layout *mode, uint64_t worker, uint64_t index) {
    printf("%s: ", qc_layout_print(mode).text);
    uint64_t weight = 1;
    FOR_EACH (leaf, mode->leaves, mode->count) {
        if (leaf->shape == 1) continue;
        if (weight > 1) printf(" + %" PRIu64 " * (", weight);
        printf("%" PRIu64 " / %" PRIu64 " %% %" PRIu64, worker, leaf->stride, leaf->shape);
        if (weight > 1) putchar(')');
        weight *= leaf->shape;
    }
    printf("%s %" PRIu64 "\n", weight > 1 ? " =" : "its size is 1, so", index);
}

/* Explains a worker's four-part coordinate (V,M,N,K) as NVIDIA's CuTe library uses it in a tiled
 * matrix multiply. V is the worker's index among those that run one hardware instruction together.
 * M, N and K say which part of the product that instruction computes. */
static void explain_matrix_parts(const uint64_t *at) {
    static const struct {
        char matrix;
        int row, column;
    } parts[] = {{'C', 1, 2}, {'A', 1, 3}, {'B', 2, 3}};
    printf("2. Read as (V,M,N,K) of a tiled matrix multiply, that selects its part\n");
    for (int i = 0; i < 3; i++)
        printf("   of %c by (V,(%c,%c)) = (%" PRIu64 ",(%" PRIu64 ",%" PRIu64 "))\n",
               parts[i].matrix, "VMNK"[parts[i].row], "VMNK"[parts[i].column], at[0],
               at[parts[i].row], at[parts[i].column]);
}

static void explain_part(const qc_layout *tensor, const qc_slice *slice) {
    printf("2. Divide the tensor %s into tiles shaped like the workers:\n",
           qc_layout_print(tensor).text);
    printf("   (tile, rest) = %s\n", qc_layout_print(&slice->divided).text);
    printf("3. Fix the tile's coordinate at ");
    print_coordinate(&slice->coordinate);
    printf(", and keep the rest:\n   part = %" PRIu64 " + %s\n   elements:", slice->offset,
           qc_layout_print(&slice->part).text);
    const uint64_t size = qc_layout_size(&slice->part);
    for (uint64_t i = 0; i < size && i < LISTED_ELEMENTS; i++)
        printf(" %" PRIu64, slice->offset + qc_layout_eval(&slice->part, i));
    if (size > LISTED_ELEMENTS) printf(" ... (%" PRIu64 " in all)", size);
    putchar('\n');
}

static bool get_slice(const operands *in) {
    const qc_layout *workers = &in->a, *tensor = in->has_tensor ? &in->tensor : NULL;
    const uint64_t worker = in->number;
    qc_slice slice;
    const qc_coordinate *coordinate = &slice.coordinate;
    if (tensor ? !qc_layout_get_slice(workers, worker, tensor, &slice, in->why)
               : !qc_layout_worker_coord(workers, worker, &slice.coordinate, in->why))
        return false;

    printf("1. Find worker %" PRIu64 " in %s, by id / stride %% shape:\n", worker,
           qc_layout_print(workers).text);
    for (int i = 0; i < coordinate->modes; i++) {
        qc_layout mode;
        qc_layout_mode(workers, i, &mode);
        printf("   mode %d, ", i);
        explain_mode(&mode, worker, coordinate->at[i]);
    }
    printf("   coordinate = ");
    print_coordinate(coordinate);
    putchar('\n');

    if (tensor)
        explain_part(tensor, &slice);
    else if (coordinate->modes == 4)
        explain_matrix_parts(coordinate->at);
    else
        printf("2. Cut a tensor into tiles shaped like the workers: its part is the element at\n"
               "   that coordinate in every tile. --tensor LAYOUT works this out for one.\n");
    return true;
}

/* ---- Operations that compute ---- */

static bool print_number(uint64_t number) {
    printf("%" PRIu64 "\n", number);
    return true;
}

static bool print_layout(const qc_layout *layout) {
    puts(qc_layout_print(layout).text);
    return true;
}

static bool size(const operands *in) {
    return print_number(qc_layout_size(&in->a));
}

static bool cosize(const operands *in) {
    return print_number(qc_layout_cosize(&in->a));
}

static bool coalesce(const operands *in) {
    qc_layout result;
    qc_layout_coalesce(&in->a, &result);
    return print_layout(&result);
}

static bool right_inverse(const operands *in) {
    qc_layout result;
    qc_layout_right_inverse(&in->a, &result);
    return print_layout(&result);
}

static bool eval(const operands *in) {
    if (in->number < qc_layout_size(&in->a))
        return print_number(qc_layout_eval(&in->a, in->number));
    return fail(in->why, "index %" PRIu64 " is not below the size, %" PRIu64, in->number,
                qc_layout_size(&in->a));
}

static bool flat_coord(const operands *in) {
    qc_coordinate coordinate;
    if (!qc_layout_flat_coord(&in->a, in->number, &coordinate, in->why)) return false;
    if (!in->a.leaves[0].opens) return print_number(coordinate.at[0]);
    print_coordinate(&coordinate);
    putchar('\n');
    return true;
}

static bool complement(const operands *in) {
    qc_layout result;
    return qc_layout_complement(&in->a, in->number, &result, in->why) && print_layout(&result);
}

static bool combine(const operands *in) {
    qc_layout result;
    return (in->by_mode ? qc_layout_by_mode(in->combine, &in->a, &in->b, &result, in->why)
                        : in->combine(&in->a, &in->b, &result, in->why)) &&
           print_layout(&result);
}

/* A tiler such as <2:1,4:1> divides each mode separately. With a plain layout as the divisor,
 * zipped_divide gives the same result as logical_divide. */
static bool zipped_divide(const operands *in) {
    if (!in->by_mode) return combine(in);
    qc_layout result;
    return qc_layout_zipped_divide(&in->a, &in->b, &result, in->why) && print_layout(&result);
}

/* ---- Reading the command line ---- */

typedef enum argument_kind { NOTHING, NUMBER, LAYOUT, LAYOUT_OR_TILER } argument_kind;

typedef struct operation {
    const char *name;
    argument_kind argument; /* what the operation takes after its first layout */
    bool (*print)(const operands *in);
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
    /* A dash means no argument, so that a script can always pass three words. */
    const char *argument = count > 2 && strcmp(words[2], "-") != 0 ? words[2] : NULL;
    if (count < 2 || count > 3 || !argument != (op->argument == NOTHING))
        return fail(why, "it takes %s",
                    op->argument == NOTHING  ? "a layout"
                    : op->argument == NUMBER ? "a layout and a number"
                                             : "two layouts");
    if (tensor && op->print != get_slice) return fail(why, "--tensor is only for get_slice");
    if (tensor && !qc_layout_parse_argument(tensor, false, &in->tensor, why))
        return fail(why, "--tensor: %s", why->text);
    if (!qc_layout_parse_argument(words[1], false, &in->a, why)) return false;
    if (!argument) return true;
    if (op->argument == NUMBER) return read_number(argument, &in->number, why);
    in->by_mode = op->argument == LAYOUT_OR_TILER && argument[strspn(argument, " \t")] == '<';
    return qc_layout_parse_argument(argument, in->by_mode, &in->b, why);
}

/* Prints the result of one operation. `words` holds its name, a layout and perhaps an argument. */
static bool calculate(char *const *words, size_t count, const char *tensor, problem *why) {
    if (!count)
        return fail(why, "name an operation and a layout, as in: qcoll layout show '(2,4):(4,1)'");
    const char *names[COUNT_OF(operations) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        names[i] = operations[i].name;
    const int which = word_index(names, words[0]);
    if (which < 0) {
        unknown_word(why, "operation", words[0], names);
        return false;
    }
    const operation *op = &operations[which];
    operands in = {.has_tensor = tensor, .combine = op->combine, .why = why};
    return (read_operands(op, words, count, tensor, &in, why) && op->print(&in)) ||
           fail(why, "%s: %s", op->name, why->text);
}

static const char *tensor_flag;

static int run(request *asked) {
    problem why;
    const bool done = calculate(asked->operands.items, asked->operands.count, tensor_flag, &why);
    return done ? EXIT_FINE : refuse(&why);
}

static const option options[] = {
    {"tensor", OPTION_TEXT, .value_name = "LAYOUT",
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
    .settings = (void *)&tensor_flag,
    .run = run,
};
