/* qcoll run: one collective, from safetensors files to a safetensors file. */
#include "run/run.h"

static int run(request *asked) {
    problem why;
    request sums = *asked;
    sums.operands = (text_list){0}; /* the sum may take the place of an input */
    if (!check_named_output(&sums, "sum.safetensors", &why)) return refuse(&why);
    const int status = run_on_files(asked, &why);
    if (status != EXIT_FINE) say("%s", why.text);
    return status;
}

static bool is_format(axis which) {
    return which == AXIS_FORMAT;
}

const command run_command = {
    .name = "run",
    .operands = "-o OUT.safetensors RANK0.safetensors RANK1.safetensors ...",
    .summary = "Apply a collective to one safetensors file per rank",
    .details =
        "Each file holds a tensor x and, if x is codes, a tensor scales. The format, scale\n"
        "mode and group follow from their dtypes and shapes; codes stored as U8 need --format.\n"
        "A float x is quantized by --format and --scale, or summed as it is without them.\n"
        "The output holds the tensors rank0, rank1 and so on. The ranks are threads, however\n"
        "many cores there are.\n"
        "\n"
        "Examples:\n"
        "  qcoll run --op all-reduce --out bf16 -o sum.safetensors rank*.safetensors\n"
        "  qcoll run --format e4m3 --scale mx -o sum.safetensors a.safetensors b.safetensors\n",
    .takes = TAKES_AXES | TAKES_OUTPUT | TAKES_COMM,
    .axis_defaults = "op = all-reduce\n",
    .ops = "all-reduce, reduce-scatter, all-gather",
    .impls = "qcoll, reference, unquantized",
    .hides = run_leaves_no_choice,
    .leaves_open = is_format,
    .open_default = "as in the files",
    .single_values = true,
    .run = run,
};
