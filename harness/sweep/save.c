#include <stdlib.h>

#include "base/results_folder.h"
#include "commit.h"
#include "options/output_flag.h"
#include "results/context.h"
#include "sweep/sweep.h"

static char *output_path(const request *asked, problem *why) {
    return asked->output ? text_printf("%s", asked->output) : new_result_path(".json", why);
}

bool sweep_can_save(const request *asked, problem *why) {
    char *path = output_path(asked, why);
    const bool writable = path && check_output(asked, path, why);
    free(path);
    return writable;
}

json_object *sweep_context(const request *asked, const machine *host) {
    const build_info build = {QC_VERSION, QCOLL_COMMIT, QCOLL_COMPILER, QCOLL_BUILD_TYPE};
    json_object *context = context_create(asked, &build);
    machine_describe(host, context);
    return context;
}

static void print_result(FILE *stream, const void *context) {
    const sweep_result *result = context;
    result_print(stream, result->context, result->cases, result->count);
}

char *sweep_save(const sweep_result *result, bool cut_short, problem *why) {
    char *path = output_path(result->asked, why);
    const output out = {path, print_result, result, cut_short, .measured = true};
    char *saved = path ? output_save(&out, why) : NULL;
    free(path);
    return saved;
}
