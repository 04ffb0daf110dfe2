/* qcoll run: one collective, from safetensors files to a safetensors file. */
#include <stdlib.h>

#include "base/units.h"
#include "options/output_flag.h"
#include "run/run.h"

static bool write_outputs(const run_plan *plan, uint8_t *outputs, const char *path, problem *why) {
    stored_tensor tensors[QC_MAX_RANKS];
    char names[QC_MAX_RANKS][16];
    for (int rank = 0; rank < plan->options.ranks; rank++) {
        snprintf(names[rank], sizeof names[rank], "rank%d", rank);
        tensors[rank] = (stored_tensor){.name = names[rank],
                                        .dtype = dtype_of(plan->call.output_type),
                                        .shape = plan->output_shape,
                                        .data = outputs + rank * plan->output_bytes,
                                        .bytes = plan->output_bytes};
    }
    return safetensors_write(path, tensors, plan->options.ranks, why);
}

static int run_to_file(const run_plan *plan, const char *path, problem *why) {
    const size_t bytes = plan->options.ranks * plan->output_bytes;
    uint8_t *outputs = malloc(bytes ? bytes : 1);
    if (!outputs) {
        problem_set(why, "no memory for %s of output", show_bytes((double)bytes).text);
        return EXIT_USAGE;
    }
    int status = run_ranks(plan, outputs, why);
    if (status == EXIT_FINE && !write_outputs(plan, outputs, path, why)) status = EXIT_USAGE;
    free(outputs);
    return status;
}

static int run(request *asked) {
    problem why;
    request sums = *asked;
    sums.operands = (text_list){0}; /* the sum may take the place of an input */
    if (!check_named_output(&sums, "sum.safetensors", &why)) return refuse(&why);
    run_plan plan;
    const int status =
        run_plan_make(&plan, asked, &why) ? run_to_file(&plan, asked->output, &why) : EXIT_USAGE;
    if (status != EXIT_FINE) say("%s", why.text);
    rank_files_close(plan.files);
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
    .takes = TAKES_AXES | TAKES_OUTPUT | TAKES_GROUP,
    .axis_defaults = "op = all-reduce\n",
    .ops = "all-reduce, reduce-scatter, all-gather",
    .impls = "qcoll, reference, unquantized",
    .hides = run_leaves_no_choice,
    .leaves_open = is_format,
    .open_default = "as in the files",
    .single_values = true,
    .run = run,
};
