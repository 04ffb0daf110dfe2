#include "cases/options/request.h"
#include "commands/layout/calculator.h"

static struct layout_settings { const char *tensor; } settings;

static int run(request *asked) {
    if (!asked->operands.count) {
        say("name an operation and a layout, as in: qcoll layout show '(2,4):(4,1)'");
        return EXIT_USAGE;
    }
    problem why;
    return layout_calculate(asked->operands.items, asked->operands.count, settings.tensor, &why)
               ? EXIT_FINE
               : refuse(&why);
}

static const option options[] = {
    {"tensor", OPTION_TEXT, offsetof(struct layout_settings, tensor), "LAYOUT",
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
