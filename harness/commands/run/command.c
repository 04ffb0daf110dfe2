/* qcoll run: one collective, from tensors in files to a safetensors file. */
#include "commands/run/run.h"

static int run(request *asked) {
    problem why;
    request sums = *asked;
    sums.operands = (text_list){0}; /* the output may overwrite one of the input files */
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
    .operands = "-o OUT.safetensors RANK0_FILE RANK1_FILE ...",
    .summary = "Apply a collective to tensors in safetensors or .npy files",
    .details =
        "Each file holds a rank's tensor x and, if x is codes, a tensor scales. The format, scale\n"
        "mode and group follow from their dtypes and shapes; codes stored as U8 need --format,\n"
        "and bf16 in a .npy file needs --in bf16. --shape ROWSxCOLUMNS takes the first rows.\n"
        "Files that a shell sorted as 1, 10, 2 are taken in the order of their numbers.\n"
        "A float x is quantized by --format and --scale, or summed as it is without them.\n"
        "The output holds the tensors rank0, rank1 and so on. The ranks are threads, however\n"
        "many cores there are.\n"
        "\n"
        "Examples:\n"
        "  qcoll run --op all-reduce --out bf16 -o sum.safetensors rank*.safetensors\n"
        "  qcoll run --format e4m3 --scale mx -o sum.safetensors a.safetensors b.safetensors\n"
        "  qcoll run --format int8 --rank-dim 0 -o sum.safetensors stacked.npy\n",
    .takes = TAKES_AXES | TAKES_OUTPUT | TAKES_COMM | TAKES_TENSORS,
    .axis_defaults = "op = all-reduce\n",
    .takes_op = case_sends_data,
    .impls = "qcoll, reference, unquantized",
    .hides = run_leaves_no_choice,
    .leaves_open = is_format,
    .open_default = "as in the files",
    .single_values = true,
    .run = run,
};
