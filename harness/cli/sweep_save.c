#include <stdlib.h>

#include "analysis/context.h"
#include "base/file.h"
#include "cli/output.h"
#include "cli/sweep.h"
#include "commit.h"

static char *output_path(const request *asked, problem *why) {
    return asked->output ? text_printf("%s", asked->output) : new_result_path(why);
}

bool sweep_can_save(const request *asked, problem *why) {
    if (output_is_stdout(asked)) return true;
    if (!output_spares_inputs(asked, why)) return false;
    char *path = output_path(asked, why);
    const bool writable = path && can_write_file(path, why);
    free(path);
    return writable;
}

json_object *sweep_context(const request *asked, const machine *host) {
    const build_info build = {QCOLL_VERSION, QCOLL_COMMIT, QCOLL_COMPILER, QCOLL_BUILD_TYPE};
    json_object *context = context_create(asked, &build);
    machine_describe(host, context);
    return context;
}

char *sweep_save(const request *asked, json_object *context, const timed_case *cases, size_t count,
                 problem *why) {
    if (output_is_stdout(asked)) {
        result_print(stdout, context, cases, count);
        return text_printf("standard output");
    }
    char *path = output_path(asked, why);
    atomic_file file;
    if (path && atomic_file_open(&file, path, why)) {
        result_print(file.stream, context, cases, count);
        if (atomic_file_commit(&file, why)) return path;
    }
    free(path);
    return NULL;
}
