/* `qcoll run` calls one collective on tensor files, a thread per rank, and saves the outputs. */
#include "commands/run/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/ranks.h"
#include "base/units.h"
#include "data/tensor_file.h"

static void say_warnings(const qc_comm *comm) {
    for (const char *line = qc_comm_warnings(comm); *line;) {
        const size_t length = strcspn(line, "\n");
        say("warning: %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

static qc_status run_rank(void *context, qc_comm_options *options) {
    const run_plan *plan = context;
    qc_call call = plan->call;
    call.input = plan->files->data[options->rank];
    call.scales = plan->files->scales[options->rank];
    call.output = plan->outputs + options->rank * plan->output_bytes;

    qc_comm *comm;
    qc_status status = qc_comm_create(options, &comm);
    if (status) return status;
    if (options->rank == 0) say_warnings(comm);
    qc_comm_override(comm, (qc_overrides){.algorithm = qc_protocol_algorithm(plan->protocol)});
    status = qc_collective(comm, plan->op, &call);
    qc_comm_destroy(comm);
    return status;
}

static bool write_outputs(const run_plan *plan, const char *path, problem *why) {
    stored_tensor tensors[QC_MAX_RANKS];
    char names[QC_MAX_RANKS][16];
    for (int rank = 0; rank < plan->options.ranks; rank++) {
        snprintf(names[rank], sizeof names[rank], "rank%d", rank);
        tensors[rank] = (stored_tensor){.name = names[rank],
                                        .dtype = dtype_of(plan->call.output_type),
                                        .shape = plan->output_shape,
                                        .data = plan->outputs + rank * plan->output_bytes,
                                        .bytes = plan->output_bytes};
    }
    return safetensors_write(path, tensors, plan->options.ranks, why);
}

static int carry_out(run_plan *plan, const char *path, problem *why) {
    const size_t bytes = plan->options.ranks * plan->output_bytes;
    plan->outputs = malloc(bytes ? bytes : 1);
    if (!plan->outputs) {
        problem_set(why, "no memory for %s of output", show_bytes((double)bytes).text);
        return EXIT_USAGE;
    }
    const qc_status failure = ranks_run(&plan->options, run_rank, plan, why);
    if (failure) return failure < QC_ERROR_TIMEOUT ? EXIT_USAGE : EXIT_FINDING;
    return write_outputs(plan, path, why) ? EXIT_FINE : EXIT_USAGE;
}

/* ---- The command ---- */

/* Catches `-o rank*.safetensors`, where the user forgot the output's name: the shell then makes
 * rank 0's input file the output. Overwriting is still allowed if the file is an earlier output, or
 * is also listed as an input. */
static bool output_is_no_forgotten_input(const request *asked, problem *why) {
    const text_list *inputs = &asked->operands;
    if (!inputs->count || text_list_has(inputs, asked->output) ||
        !differ_only_in_numbers(asked->output, inputs->items[0]))
        return true;
    tensor_file file;
    const bool is_input =
        tensor_file_open(&file, asked->output, &(problem){0}) && !tensor_file_find(&file, "rank0");
    tensor_file_close(&file);
    return !is_input || fail(why,
                             "-o %s would replace what looks like another rank's input; put the "
                             "output's name after -o, or remove that file",
                             asked->output);
}

static int run(request *asked) {
    problem why;
    request sums = *asked;
    /* Hide the input files from check_named_output(), so that the output may overwrite one. */
    sums.operands = (text_list){0};
    if (!check_named_output(&sums, "sum.safetensors", &why) ||
        !output_is_no_forgotten_input(asked, &why))
        return refuse(&why);
    run_plan plan;
    const int status =
        run_plan_make(&plan, asked, &why) ? carry_out(&plan, asked->output, &why) : EXIT_USAGE;
    rank_files_close(plan.files);
    free(plan.outputs);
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
