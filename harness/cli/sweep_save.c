#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/context.h"
#include "base/file.h"
#include "cli/sweep.h"
#include "commit.h"

bool sweep_saves_to_stdout(const request *asked) {
    return asked->output && (!strcmp(asked->output, "-") || !strcmp(asked->output, "/dev/stdout"));
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_an_input(const request *asked, const char *path) {
    for (size_t i = 0; i < asked->data.count; i++)
        if (is_same_file(path, asked->data.items[i])) return true;
    return is_same_file(path, asked->config_path) || is_same_file(path, profile_in_use(asked));
}

static char *output_path(const request *asked, problem *why) {
    return asked->output ? text_printf("%s", asked->output) : new_result_path(why);
}

bool sweep_can_save(const request *asked, problem *why) {
    if (sweep_saves_to_stdout(asked)) return true;
    if (is_an_input(asked, asked->output))
        return fail(why, "--output: '%s' is an input of this sweep", asked->output);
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
    if (sweep_saves_to_stdout(asked)) {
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
